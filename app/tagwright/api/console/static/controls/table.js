// A table that draws only the rows in view, so that a list of any length stays quick.

import { fill, h } from "../dom.js";
import { whole } from "../format.js";

const MORE_ROWS = 100;

/** The options of a table whose rows have a `name` to be found by. */
export const byName = (noun, limit) => ({ limit, search: { noun, text: (row) => row.name } });

/**
 * Each column is {title, cell(row), kind}, where `kind` holds CSS classes: `number` aligns right,
 * `wide` takes the spare width and `minor` is hidden on a phone. A false column is left out.
 * Rows past `limit` wait for a click, or for `search`, which is {noun, text(row)}.
 * The element's `showRows(rows)` puts other rows in it.
 */
export function table(allColumns, rows, { limit = Infinity, rowClass, search } = {}) {
  const columns = allColumns.filter(Boolean);
  const head = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title));
  const line = (row) =>
    h(
      "tr",
      { class: rowClass?.(row) },
      columns.map(({ cell, kind }) => h("td", { class: kind }, cell(row))),
    );
  const [body, tally] = [h("tbody"), h("small", { "aria-live": "polite" })];
  const more = h("button", { type: "button", class: "quiet" });
  const finder = search && rows.length > limit && searchBox(search.noun);
  let found = rows;

  function draw(length) {
    fill(body, found.slice(0, length).map(line));
    const hidden = found.length - length;
    more.hidden = found.length <= limit;
    more.textContent = "Show fewer";
    if (hidden > MORE_ROWS) more.textContent = `Show ${MORE_ROWS} more`;
    else if (hidden > 0) more.textContent = `Show all ${whole(found.length)}`;
    tally.textContent = hidden > MORE_ROWS ? `${whole(length)} of ${whole(found.length)}` : "";
    if (finder && !found.length) tally.textContent = `No ${search.noun} matches.`;
  }

  function showRows(current) {
    rows = current;
    found = finder ? matching(rows, search.text, finder.value) : rows;
    draw(limit);
  }

  more.addEventListener("click", () => {
    const shown = body.children.length;
    draw(shown < found.length ? shown + MORE_ROWS : limit);
  });
  if (finder) finder.addEventListener("input", () => showRows(rows));
  draw(limit);
  const grid = h(
    "div",
    { class: "table" },
    h("table", {}, h("thead", {}, h("tr", {}, head)), body),
  );
  const element = h("div", { class: "list" }, finder, grid, h("footer", {}, more, tally));
  return Object.assign(element, { showRows });
}

/** The items whose text holds `query`, in any case. An exact match comes first. */
export function matching(items, text, query) {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return items;
  const [exact, others] = [[], []];
  for (const item of items) {
    const own = text(item).toLowerCase();
    if (own === wanted) exact.push(item);
    else if (own.includes(wanted)) others.push(item);
  }
  return exact.concat(others);
}

function searchBox(noun) {
  const name = `Find a ${noun}`;
  // Enter would submit a form that the table is in.
  const onkeydown = (event) => event.key === "Enter" && event.preventDefault();
  return h("input", { type: "search", placeholder: name, "aria-label": name, onkeydown });
}
