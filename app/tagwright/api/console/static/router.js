// Shows the view that the address names, with its loading and error states.

import { fill, h } from "./dom.js";
import { empty, failure, heading, linkButton } from "./widgets.js";

// A view that loads faster than this replaces the last one with no flicker between them.
const PATIENCE_MILLISECONDS = 200;

/**
 * `routes` is a list of [pattern, view]. A view takes `shared` plus {caller, signal, query, refresh},
 * and the pattern's groups, and resolves to its elements. `signal` aborts when the person leaves it.
 */
export function startRouter(outlet, nav, routes, shared) {
  let visit = null;

  async function show() {
    const isFirst = visit === null;
    visit?.abort();
    const { signal } = (visit = new AbortController());
    const [address, search] = location.hash.slice(1).replace(/^\/?$/, "/models").split("?");
    const focused = outlet.contains(document.activeElement) && document.activeElement.id;
    markSection(nav, address);

    const slow = setTimeout(
      () => signal.aborted || fill(outlet, skeleton()),
      PATIENCE_MILLISECONDS,
    );
    const refresh = () => signal.aborted || show();
    const context = { ...shared, signal, query: new URLSearchParams(search), refresh };
    const content = await render(nav, routes, address, context).catch((error) =>
      broken(error, show),
    );
    clearTimeout(slow);
    if (signal.aborted) return;

    fill(outlet, content);
    const title = outlet.querySelector("h1");
    document.title = `${title.textContent} · Tagwright`;
    const wanted = outlet.querySelector("[autofocus]");
    if (wanted) wanted.focus({ preventScroll: true });
    else if (!isFirst) ((focused && document.getElementById(focused)) || title).focus();
  }

  addEventListener("hashchange", show);
  show();
  return show;
}

async function render(nav, routes, address, shared) {
  const caller = await shared.api.caller({ signal: shared.signal });
  const context = { ...shared, caller };
  // A reviewer has one job, and sees nothing else.
  nav.hidden = caller.role === "review";
  if (nav.hidden && !address.startsWith("/models/")) address = "/models";
  for (const [pattern, view] of routes) {
    const match = pattern.exec(address);
    if (match) return view(context, ...match.slice(1));
  }
  const back = linkButton("See the models", "#/models");
  return [heading("Not found"), empty("No such page", "The address may be mistyped.", back)];
}

function broken(error, retry) {
  const title = { 401: "A key is needed", 403: "Not allowed", 404: "Not found" }[error.status];
  return [
    heading(title ?? "This page could not load"),
    failure(error),
    h(
      "div",
      { class: "actions" },
      h("button", { class: "primary", onclick: retry }, "Try again"),
      [403, 404].includes(error.status) && linkButton("See the models", "#/models"),
    ),
  ];
}

function skeleton() {
  const blocks = [h("div"), h("div"), h("div")];
  return h("div", { class: "skeleton", role: "status", "aria-label": "Loading" }, blocks);
}

function markSection(nav, address) {
  for (const link of nav.children) {
    link.ariaCurrent = link.hash && address.startsWith(link.hash.slice(1)) ? "page" : null;
  }
}
