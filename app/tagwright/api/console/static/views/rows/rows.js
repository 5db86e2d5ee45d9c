// A model's rows: search them, open one, or export those that were found.

import { path } from "../../api.js";
import { table } from "../../controls/table.js";
import { rowSummary } from "../../data/inputs.js";
import { h } from "../../dom.js";
import { count } from "../../format.js";
import {
  actions,
  apart,
  button,
  empty,
  field,
  linkButton,
  pager,
  select,
  tag,
} from "../../widgets.js";
import { erasureNotice } from "./erasure.js";
import { SOURCES, rowPanel } from "./row.js";

const PAGE = 25;
const FILTERS = ["q", "label", "source", "labelled"];
const LABELLED = [
  ["", "Either"],
  ["true", "Judged"],
  ["false", "Not judged yet"],
];
const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };

export async function rowsPanel(context) {
  const { api, signal, query, model } = context;
  if (query.has("id")) return rowPanel(context, query.get("id"));
  const filter = new URLSearchParams([...query].filter(([k, v]) => v && FILTERS.includes(k)));
  const offset = Number(query.get("offset")) || 0;
  const address = path`models/${model.name}/rows?` + filter;
  const { rows, total } = await api.get(`${address}&limit=${PAGE}&offset=${offset}`, { signal });
  if (!total && !filter.size) {
    const add = linkButton("Add rows", path`#/models/${model.name}/add`, "primary");
    const text =
      "Rows come from files, from corrections, and from traffic that is kept for review.";
    return [erasureNotice(context), empty("No rows yet", text, add)];
  }
  const outlet = h("div");
  const columns = [{ title: "Row", kind: "wide brief", cell: (row) => listed(address, row) }];
  return [
    erasureNotice(context),
    h(
      "section",
      { class: "card", "aria-label": "Rows" },
      searchForm(context, filter),
      apart(
        h("h2", { role: "status" }, total ? count(total, "row") : "No row matches"),
        total > 0 && exportButtons(context, address, outlet),
      ),
      outlet,
      total > 0 && table(columns, rows),
    ),
    pager(`#/${address}&offset=`, offset, PAGE, total, ["Previous", "Next"]),
  ];
}

function searchForm({ model }, filter) {
  const onsubmit = (event) => {
    event.preventDefault();
    const chosen = [...new FormData(event.target)].filter(([, value]) => value);
    location.hash = path`#/models/${model.name}/rows?` + new URLSearchParams(chosen);
  };
  const box = (name) => h("input", { id: name, name, type: "search", value: filter.get(name) });
  const list = (name, choices) => select({ id: name, name }, choices, filter.get(name));
  return h(
    "form",
    { class: "fields filters", role: "search", onsubmit },
    field("Words or id", box("q")),
    field("With the tag", box("label")),
    field("From", list("source", [["", "Anywhere"], ...Object.entries(SOURCES)])),
    field("Judged or not", list("labelled", LABELLED)),
    h("button", { id: "search", class: "primary" }, "Search"),
  );
}

/** The row's address keeps the search, so that an erasure can return to the person's other rows. */
function listed(search, { id, inputs, labels, source }) {
  const href = `#/${search}` + path`&id=${id}`;
  return [
    rowSummary(inputs),
    h(
      "div",
      { class: "chips" },
      h("a", { href }, h("bdi", {}, id)),
      h("small", {}, SOURCES[source]),
      labels.map(tag),
    ),
  ];
}

// A plain link could not carry the key.
function exportButtons({ api, model }, address, outlet) {
  const save = async (format) => {
    const href = URL.createObjectURL(await api.get(`${address}&format=${format}`, { as: "blob" }));
    h("a", { href, download: `${model.name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  const one = ([format, name]) =>
    button(name, outlet, () => save(format), { class: "small", "aria-label": `Export as ${name}` });
  return actions(h("span", { class: "muted" }, "Export as"), Object.entries(FORMATS).map(one));
}
