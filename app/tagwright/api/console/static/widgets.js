// The pieces that every view is made of.

import { fill, h } from "./dom.js";
import { whole } from "./format.js";

export function heading(title, subtitle, ...actions) {
  return h(
    "header",
    { class: "heading" },
    h("div", {}, h("h1", { tabindex: -1 }, title), subtitle && h("p", {}, subtitle)),
    actions.length > 0 && h("div", { class: "actions" }, actions),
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
  const items = [...new Set(messages)].map((message) => h("li", {}, message));
  return items.length > 0 && h("ul", { class: "notice warning", "aria-label": "Warnings" }, items);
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

/** `choices` is a list of [value, text]. */
export function select(attributes, choices, chosen) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, choices.map(option));
}

export function facts(pairs) {
  const entry = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl", { class: "facts" }, pairs.map(entry));
}

/**
 * Each column is {title, cell(row), kind}, where `kind` holds CSS classes: `number` aligns right,
 * `wide` takes the spare width and `minor` is hidden on a phone. Rows past `limit` wait for a click.
 */
export function table(columns, rows, { limit = Infinity, rowClass } = {}) {
  const head = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title));
  const line = (row) =>
    h(
      "tr",
      { class: rowClass?.(row) },
      columns.map(({ cell, kind }) => h("td", { class: kind }, cell(row))),
    );
  const body = h("tbody", {}, rows.slice(0, limit).map(line));
  let expanded = false;
  const toggle = ({ target }) => {
    expanded = !expanded;
    fill(body, (expanded ? rows : rows.slice(0, limit)).map(line));
    target.textContent = expanded ? "Show fewer" : showAll;
  };
  const showAll = `Show all ${whole(rows.length)}`;
  return h(
    "div",
    { class: "table" },
    h("table", {}, h("thead", {}, h("tr", {}, head)), body),
    rows.length > limit &&
      h("button", { type: "button", class: "quiet", onclick: toggle }, showAll),
  );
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
