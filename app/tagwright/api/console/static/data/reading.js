// How a file was read, with the controls that correct it.

import { bar } from "../charts/bars.js";
import { byName, table } from "../controls/table.js";
import { h } from "../dom.js";
import { count, sentence, whole } from "../format.js";
import { field, muted, notice, select, warnings } from "../widgets.js";
import { COLUMN_ROLES, TITLES } from "./options.js";

const SHOWN = 10;
const MOST_OFFERED = 300;

function sizes({ n_rows, n_features, labels }) {
  const parts = [count(n_rows, "row"), count(n_features, "input column")];
  return [...parts, count(labels.length, "tag")].join(", ");
}

/** With no `corrections`, it can only be looked at. */
export function reading(dataset, corrections) {
  const sheet = dataset.sheet && [" from the sheet ", h("b", {}, h("bdi", {}, dataset.sheet))];
  const tables = [
    columnsTable(dataset, corrections),
    dataset.labels.length > 0 && labelsTable(dataset),
  ];
  return [
    h("p", { role: "status" }, `${sizes(dataset)}, read as ${dataset.format}`, sheet, "."),
    h("div", { class: "columns top" }, tables),
    warnings(dataset.warnings),
  ];
}

export function sheetField({ sheets, sheet }, choose) {
  if (!(sheets?.length > 1)) return null;
  const choices = sheets.map((name) => [name, name]);
  const onchange = ({ target }) => choose(target.value);
  return field(TITLES.sheet, select({ id: "sheet", onchange }, choices, sheet));
}

export function roleFields(columns, { roles }) {
  const names = inputsLast(columns.filter(({ role }) => role !== "label")).map(({ name }) => name);
  if (!names.length) return null;
  const choices = names.slice(0, MOST_OFFERED).map((name) => [name, name]);
  return Object.entries(COLUMN_ROLES).map(([option, { title, hint, unset }]) => {
    const onchange = ({ target }) => {
      if (target.value) roles.set(option, target.value);
      else roles.delete(option);
    };
    return field(title, select({ onchange }, [["", unset], ...choices], roles.get(option)), hint);
  });
}

/** For a file that does not say where its labels are. `choose(names)` gets each new selection. */
export function labelColumnPicker({ columns, likely_labels }, choose) {
  const [likely, picked] = [new Set(likely_labels), new Set()];
  const box = ({ name }) => {
    const onchange = ({ target }) => {
      if (target.checked) picked.add(name);
      else picked.delete(name);
      choose([...picked]);
    };
    const input = h("input", { type: "checkbox", checked: picked.has(name), onchange });
    return h("label", { class: "inline" }, input, h("bdi", {}, name));
  };
  const layout = [
    { title: "Column", kind: "wide", cell: box },
    { title: "Guess", kind: "number muted", cell: ({ name }) => likely.has(name) && "Likely" },
  ];
  const rows = [...new Set([...likely, ...columns])].map((name) => ({ name }));
  return [
    notice(
      "plain",
      "Which columns hold the tags?",
      h("p", {}, "Tick the one that lists each row's tags, or a yes/no column for each tag."),
      h(
        "p",
        {},
        "If it has no tags yet, ",
        h("a", { href: "#/start" }, "start from tag names"),
        ".",
      ),
    ),
    table(layout, rows, byName("column", Math.max(SHOWN, Math.min(likely.size, 30)))),
  ];
}

export function columnsTable({ columns, n_features }, corrections) {
  if (!columns.length) return muted(`${count(n_features, "unnamed column")}.`);
  const chooser = (column) => {
    const onchange = ({ target }) => corrections.choose(columns, column.name, target.value);
    const attributes = { class: "small", "aria-label": `Read ${column.name} as`, onchange };
    return select(attributes, corrections.choicesFor(column), corrections.useOf(column));
  };
  const layout = [
    { title: "Column", kind: "wide", cell: (column) => h("bdi", {}, column.name) },
    { title: "Missing", kind: "number muted", cell: (c) => (c.missing ? whole(c.missing) : "–") },
    { title: "Read as", kind: corrections ? "" : "number", cell: corrections ? chooser : useText },
  ];
  const rowClass = ({ role }) => ({ label: "given", ignored: "muted" })[role];
  const ordered = columns.length > SHOWN ? inputsLast(columns) : columns;
  return table(layout, ordered, { ...byName("column", SHOWN), rowClass });
}

const useText = ({ role, type }) =>
  ({ label: "Tags", ignored: "Left out" })[role] ?? sentence(type);

// In a wide file, the few columns that are no input are the ones to check.
const inputsLast = (columns) =>
  columns.toSorted((a, b) => (a.role === "feature") - (b.role === "feature"));

function labelsTable({ label_counts }) {
  const labels = Object.entries(label_counts).map(([name, rows]) => ({ name, rows }));
  labels.sort((a, b) => b.rows - a.rows);
  const high = labels[0]?.rows;
  const layout = [
    { title: "Tag", kind: "label", cell: ({ name }) => h("bdi", {}, name) },
    { title: "Frequency", kind: "wide", cell: ({ rows }) => bar(rows, { high, kind: "first" }) },
    { title: "Rows", kind: "number", cell: ({ rows }) => whole(rows) },
  ];
  return table(layout, labels, byName("tag", SHOWN));
}
