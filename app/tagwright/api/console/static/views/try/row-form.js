// The controls for one row, which may be typed, pasted or dropped.

import { DropZone } from "../../controls/drop-zone.js";
import { cellsOf, isNumeric, isOneText, readFile, readPasted } from "../../data/rows.js";
import { fill, h } from "../../dom.js";
import { count } from "../../format.js";
import { actions, attempt, disclosure, failure, field, muted } from "../../widgets.js";

const MOST_FIELDS = 20;
const MOST_CATEGORIES = 50;
const ZONE = {
  name: "File with a row",
  title: "Drop a file here, or choose one",
  note: "Its first row is used.",
};

/**
 * Returns {controls, read}, where `read()` resolves to {field, row}. A failure goes to `outlet`,
 * and `filled()` is called when a whole row has been put in.
 */
export function rowForm(context, outlet, filled) {
  const { info, drafts, signal } = context;
  // What was typed outlasts a change of version or tab, so that one row can be tried on each.
  const remember = (input, name) => {
    const draft = drafts.of(["try", info.model, name], () => ({ value: "" }));
    input.value = draft.value;
    input.addEventListener("input", () => (draft.value = input.value));
  };
  const hasFields = info.columns?.length <= MOST_FIELDS;
  const form = hasFields ? namedFields(info, remember) : pastedRow(context, remember);
  const note = h("div");
  const put = ({ field, rows, more }) => {
    form.put(field, rows[0]);
    fill(note, more && muted("That is the first of several rows."));
    filled();
  };
  const take = ([file]) =>
    readFile(context, file, 1).then(put, (error) => fill(outlet, failure(error)));
  const zone = new DropZone({ ...ZONE, compact: true }, take);
  zone.listen(signal);
  const pasting = hasFields && !isOneText(info) && pasteBox(context, outlet, put);
  const others = disclosure(
    pasting ? "Paste a line, or use a file" : "Use a file",
    pasting,
    zone.element,
  );
  return { controls: [form.controls, others, note], read: form.read };
}

function pasteBox(context, outlet, put) {
  const input = h("textarea", { class: "code", rows: 3, wrap: "off", spellcheck: "false" });
  const onclick = attempt(outlet, async () => put(await readPasted(context, input.value, 1)));
  return [
    field("A line with its header", input, "As copied from a spreadsheet or a CSV file."),
    actions(h("button", { type: "button", onclick }, "Fill in the fields")),
  ];
}

function type(input, value) {
  input.value = value;
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

function namedFields(info, remember) {
  const inputs = info.columns.map((column, position) => ({ column, ...control(column, position) }));
  for (const { column, input } of inputs) remember(input, column.name);
  const labelled = ({ column, input, list }) => field(h("bdi", {}, column.name), [input, list]);
  const isText = ({ column }) => column.type === "text";
  const short = inputs.filter((input) => !isText(input));
  // Numbers go as typed: the service reads them, and names the column of one that it cannot.
  const entry = ({ column, input }) => [column.name, input.value.trim() || null];
  const put = (rowField, row) => {
    const cells = cellsOf(info, rowField, row);
    const absent = rowField === "sparse" ? 0 : "";
    for (const { column, input } of inputs) {
      const value = cells.get(column.name) ?? absent;
      // The service reads this column's text with a decimal comma, as the training file had it.
      type(
        input,
        column.decimal === "," && typeof value === "number"
          ? String(value).replace(".", ",")
          : value,
      );
    }
  };
  return {
    controls: [
      inputs.filter(isText).map(labelled),
      short.length > 0 && h("div", { class: "fields" }, short.map(labelled)),
    ],
    read: () => ({ field: "records", row: Object.fromEntries(inputs.map(entry)) }),
    put,
  };
}

function control(column, position) {
  if (column.type === "text") return { input: h("textarea", { rows: 4, dir: "auto" }) };
  const id = `categories-${position}`;
  const commonest = (column.categories ?? []).slice(0, MOST_CATEGORIES);
  return {
    input: h("input", { list: id, autocomplete: "off", placeholder: "missing" }),
    list: h(
      "datalist",
      { id },
      commonest.map((value) => h("option", { value })),
    ),
  };
}

function pastedRow(context, remember) {
  const { info } = context;
  const input = h("textarea", { class: "code", rows: 7, required: true, spellcheck: "false" });
  const hint = isNumeric(info)
    ? `${count(info.n_features, "number")} with commas, tabs or spaces between them; ` +
      "a line under its header; index:value pairs, counted from 0; or JSON."
    : `A line under its header, or a JSON object, with the ${count(info.n_features, "column")}.`;
  remember(input, null);
  if (!input.value) documentedRow(context).then((example) => (input.value ||= example));
  const read = async () => {
    const { field, rows } = await readPasted(context, input.value, 1);
    return { field, row: rows[0] };
  };
  const put = (rowField, row) => type(input, JSON.stringify({ [rowField]: [row] }));
  return { controls: field("Values", input, hint), read, put };
}

// Nobody has a hundred numbers to hand, so a model that the API's examples use starts with theirs.
async function documentedRow({ api, signal, info }) {
  const reference = await api.get("openapi.json", { signal }).catch(() => null);
  const examples =
    reference?.paths["/predict"].post.requestBody.content["application/json"].examples;
  const bodies = Object.values(examples ?? {}).map(({ value }) => value);
  const body = bodies.find(({ model, features }) => model === info.model && features);
  return body?.features[0].join(", ") ?? "";
}
