// How a file was read, and the controls that correct it.

import { bar } from "../charts/bars.js";
import { fill, h } from "../dom.js";
import { count, whole } from "../format.js";
import { field, select, table } from "../widgets.js";

const COLUMNS_SHOWN = 10;
const LISTS = {
  text: "text_columns",
  categorical: "categorical_columns",
  ignored: "ignore_columns",
};

const DETECTED = { numeric: "Number", boolean: "Yes or no" };

function useOf({ role, type }) {
  if (role !== "feature") return role;
  return type in LISTS ? type : "detected";
}

/** What the person has said about one file. It outlasts each reading of that file. */
export class Corrections {
  #uses = new Map();
  #labelColumns = h("input", { name: "label_columns", autocomplete: "off" });

  constructor() {
    const text = (name) => h("input", { name, autocomplete: "off", placeholder: "detect" });
    const header = [
      ["", "Detect"],
      ["true", "Column names"],
      ["false", "Data"],
    ];
    this.controls = h(
      "details",
      {},
      h("summary", {}, "Reading options"),
      h(
        "div",
        { class: "fields" },
        field("Label columns", this.#labelColumns, "Names with commas, first:N or last:N"),
        field("Tag separator", text("label_separator")),
        field("First row", select({ name: "header" }, header)),
        field("Cell delimiter", text("delimiter")),
        field("Decimal mark", text("decimal")),
        field("Encoding", text("encoding")),
        field("Sheet", text("sheet")),
        field("Mulan label file", h("input", { name: "label_file", type: "file", accept: ".xml" })),
      ),
    );
    // These options can rename the columns, or contradict what was chosen for them.
    this.controls.addEventListener("change", ({ target }) => {
      if (["label_columns", "label_file", "header", "delimiter", "sheet"].includes(target.name))
        this.#uses.clear();
    });
  }

  useOf(column) {
    return this.#uses.get(column.name) ?? useOf(column);
  }

  choose(columns, name, use) {
    const labels = columns.filter((column) => this.useOf(column) === "label");
    for (const column of labels) this.#uses.set(column.name, "label");
    this.#uses.set(name, use);
    this.#labelColumns.value = "";
  }

  /** The body of an upload. */
  form(file) {
    const form = new FormData();
    for (const { name, value, files } of this.controls.querySelectorAll("[name]")) {
      if (value) form.set(name, files ? files[0] : value);
    }
    for (const [use, option] of Object.entries({ label: "label_columns", ...LISTS })) {
      const names = [...this.#uses].filter(([, chosen]) => chosen === use).map(([name]) => name);
      if (names.length) form.set(option, JSON.stringify(names));
    }
    if (form.has("label_columns")) form.delete("label_file");
    form.set("file", file);
    return form;
  }
}

export function columnsTable({ columns, n_features }, corrections) {
  if (!columns.length) return h("p", { class: "muted" }, `${count(n_features, "unnamed column")}.`);
  const chooser = (column) => {
    const choices = [
      ["label", "Labels"],
      ["detected", DETECTED[column.type] ?? "Input of any type"],
      ["categorical", "Category"],
      ["text", "Text"],
      ["ignored", "Leave out"],
    ];
    const onchange = ({ target }) => corrections.choose(columns, column.name, target.value);
    const attributes = { class: "small", "aria-label": `Read ${column.name} as`, onchange };
    return select(attributes, choices, corrections.useOf(column));
  };
  const layout = [
    { title: "Column", kind: "wide", cell: (column) => h("bdi", {}, column.name) },
    { title: "Missing", kind: "number muted", cell: (c) => (c.missing ? whole(c.missing) : "–") },
    { title: "Read as", cell: chooser },
  ];
  const rowClass = ({ role }) => ({ label: "given", ignored: "muted" })[role];
  const draw = (rows) => table(layout, rows, { limit: COLUMNS_SHOWN, rowClass });
  if (columns.length <= COLUMNS_SHOWN) return draw(columns);

  // In a wide file, the few columns that are no input are the ones to check.
  const ordered = columns.toSorted((a, b) => (a.role === "feature") - (b.role === "feature"));
  const outlet = h("div", {}, draw(ordered));
  const oninput = ({ target }) => {
    const wanted = target.value.toLowerCase();
    fill(outlet, draw(ordered.filter(({ name }) => name.toLowerCase().includes(wanted))));
  };
  const search = { type: "search", placeholder: "Find a column", "aria-label": "Find a column" };
  return h("div", { class: "stack" }, h("input", { ...search, oninput }), outlet);
}

export function labelsTable({ label_counts }) {
  const counts = Object.entries(label_counts).sort(([, a], [, b]) => b - a);
  const high = counts[0]?.[1];
  const layout = [
    { title: "Label", kind: "label", cell: ([name]) => h("bdi", {}, name) },
    { title: "Frequency", kind: "wide", cell: ([, rows]) => bar(rows, { high, kind: "first" }) },
    { title: "Rows", kind: "number", cell: ([, rows]) => whole(rows) },
  ];
  return table(layout, counts, { limit: COLUMNS_SHOWN });
}
