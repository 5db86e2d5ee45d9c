// The pieces that every view is made of.

import { inPageWords } from "./data/options.js";
import { fill, h } from "./dom.js";

export function heading(title, subtitle, ...controls) {
  return h(
    "header",
    { class: "heading" },
    h("div", {}, h("h1", { tabindex: -1 }, title), subtitle && h("p", {}, subtitle)),
    actions(controls),
  );
}

export function card(title, about, ...content) {
  return h(
    "section",
    { class: "card", "aria-label": title },
    h("header", {}, h("h2", {}, title), about && h("p", {}, about)),
    content,
  );
}

export function empty(title, text, action) {
  return h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, text), action);
}

export const failure = (error) => h("p", { class: "notice error", role: "alert" }, error.message);

export function warnings(messages) {
  const items = [...new Set(messages)].map((message) => h("li", {}, inPageWords(message)));
  return items.length > 0 && h("ul", { class: "notice warning", "aria-label": "Warnings" }, items);
}

/** `kind` is good, warning, error or plain. */
export function notice(kind, title, ...content) {
  return h("div", { class: `notice ${kind}`, role: "status" }, h("b", {}, title), content);
}

export const working = (text) => h("p", { class: "working", role: "status" }, text);

export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);

export const aliasBadge = (alias, text = alias) =>
  badge(text, alias === "production" ? "good" : "");

export const tag = (label) => h("bdi", { class: "tag" }, label);

export const linkButton = (text, href, kind = "") =>
  h("a", { class: `button ${kind}`, href }, text);

export function field(label, control, hint) {
  return h(
    "label",
    { class: "field" },
    h("span", {}, label),
    control,
    hint && h("small", {}, hint),
  );
}

export const checkbox = (text, attributes) =>
  h("label", { class: "inline" }, h("input", { type: "checkbox", ...attributes }), text);

/** Start a form's named controls from `values`, and write to it what is typed. */
export function keepValues(form, values, changed) {
  for (const control of form.querySelectorAll("[name]")) {
    if (values[control.name] != null) control.value = values[control.name];
  }
  form.addEventListener("input", ({ target }) => {
    values[target.name] = target.value;
    changed();
  });
}

/** A button that runs `action`, and shows its failure in `outlet`. */
export const button = (text, outlet, action, attributes = {}) =>
  h("button", { type: "button", ...attributes, onclick: attempt(outlet, action) }, text);

/** Each of `links` is [text, address, whether it is the page on show]. `kind` is tabs or switch. */
export function navigation(kind, name, links) {
  const link = ([text, href, isCurrent], place) =>
    h("a", { id: `${kind}-${place}`, href, "aria-current": isCurrent && "page" }, text);
  return h("nav", { class: kind, "aria-label": name }, links.map(link));
}

/** `choices` is a list of [value, text]. */
export function select(attributes, choices, chosen) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, choices.map(option));
}

/** Each figure is [name, value, note]. */
export function tiles(figures) {
  const tile = ([name, value, note]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, h("b", {}, value), h("small", {}, note)));
  return h("dl", { class: "card tiles" }, figures.map(tile));
}

export function disclosure(title, ...content) {
  return h("details", {}, h("summary", {}, title), h("div", { class: "stack" }, content));
}

export const actions = (...content) => h("div", { class: "actions" }, content);

export const apart = (...content) => h("div", { class: "actions apart" }, content);

export const stack = (...content) => h("div", { class: "stack" }, content);

export const muted = (...content) => h("p", { class: "muted" }, content);

/** Links to the pages before and after `offset`. `address` ends where the offset goes. */
export function pager(address, offset, size, total, [before, after] = ["Newer", "Older"]) {
  return actions(
    offset > 0 && linkButton(before, address + Math.max(0, offset - size)),
    offset + size < total && linkButton(after, address + (offset + size)),
  );
}

export function facts(pairs) {
  const entry = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl", { class: "facts" }, pairs.map(entry));
}

/**
 * An event handler that runs `action` at most once at a time, and shows its failure in `outlet`.
 * The control stays enabled, since disabling it would take the keyboard's focus away.
 */
export function attempt(outlet, action) {
  return async (event) => {
    event.preventDefault();
    const control = event.currentTarget;
    if (control.ariaBusy === "true") return;
    control.ariaBusy = "true";
    fill(outlet);
    try {
      await action(event);
    } catch (error) {
      if (error.name !== "AbortError") fill(outlet, failure(error));
    } finally {
      control.ariaBusy = "false";
    }
  };
}
