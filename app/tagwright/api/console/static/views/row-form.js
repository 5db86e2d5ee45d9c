// The controls for one row, and the request that they make.

import { h } from "../dom.js";
import { count } from "../format.js";
import { field } from "../widgets.js";

const MOST_FIELDS = 20;
const ROW_FIELDS = ["features", "sparse", "records", "texts"];

/** Returns {controls, read}, where `read()` gives the row as the body of a request. */
export function rowForm({ api, signal, info, drafts }) {
  // What was typed outlasts a change of version or tab, so that one row can be tried on each.
  const remember = (input, name) => {
    const key = JSON.stringify([info.model, name]);
    input.value = drafts.get(key) ?? input.value;
    input.addEventListener("input", () => drafts.set(key, input.value));
  };
  const fewColumns = info.columns && info.columns.length <= MOST_FIELDS;
  return fewColumns
    ? namedFields(info.columns, remember)
    : pastedRow(info, remember, () => documentedRow(api, signal, info.model));
}

function namedFields(columns, remember) {
  const inputs = columns.map((column, position) => ({ column, ...control(column, position) }));
  for (const { column, input } of inputs) remember(input, column.name);
  const labelled = ({ column, input, list }) => field(h("bdi", {}, column.name), [input, list]);
  const isText = ({ column }) => column.type === "text";
  const short = inputs.filter((input) => !isText(input));
  // Numbers go as typed: the service reads them, and names the column of one that it cannot.
  const entry = ({ column, input }) => [column.name, input.value.trim() || null];
  return {
    controls: [
      inputs.filter(isText).map(labelled),
      short.length > 0 && h("div", { class: "fields" }, short.map(labelled)),
    ],
    read: () => ({ records: [Object.fromEntries(inputs.map(entry))] }),
  };
}

function control(column, position) {
  if (column.type === "text") return { input: h("textarea", { rows: 5, dir: "auto" }) };
  const id = `categories-${position}`;
  const options = (column.categories ?? []).map((value) => h("option", { value }));
  return {
    input: h("input", { list: id, autocomplete: "off", placeholder: "missing" }),
    list: h("datalist", { id }, options),
  };
}

function pastedRow(info, remember, findExample) {
  const input = h("textarea", { class: "code", rows: 9, required: true, spellcheck: "false" });
  const numeric = !info.columns || info.columns.every((column) => column.type === "numeric");
  const hint = numeric
    ? `${count(info.n_features, "number")} with commas, tabs or spaces between them; ` +
      "index:value pairs, counted from 0; or JSON."
    : `A JSON object with a value for each of the ${count(info.n_features, "column")}.`;
  if (!numeric) {
    const blank = Object.fromEntries(info.columns.map(({ name }) => [name, null]));
    input.value = JSON.stringify(blank, null, 2);
  }
  remember(input, null);
  if (!input.value) findExample().then((example) => (input.value ||= example));
  return { controls: field("Values", input, hint), read: () => parseRow(input.value.trim()) };
}

// Nobody has a hundred numbers to hand, so a model that the API's examples use starts with theirs.
async function documentedRow(api, signal, model) {
  const reference = await api.get("openapi.json", { signal }).catch(() => null);
  const examples =
    reference?.paths["/predict"].post.requestBody.content["application/json"].examples;
  const bodies = Object.values(examples ?? {}).map(({ value }) => value);
  return bodies.find((body) => body.model === model && body.features)?.features[0].join(", ") ?? "";
}

function parseRow(text) {
  if (/^[[{]/.test(text)) return parseJson(text);
  const cells = text.split(/ *[,;\t] *|\s+/);
  if (!cells.every((cell) => /^\d+:/.test(cell))) return { features: cells.map(number) };
  const pairs = cells.map((cell) => cell.split(":"));
  const indices = pairs.map(([index]) => Number(index));
  return { sparse: [{ indices, values: pairs.map(([, value]) => number(value)) }] };
}

function parseJson(text) {
  const value = JSON.parse(text);
  if (Array.isArray(value)) return { features: value };
  const form = ROW_FIELDS.find((name) => Array.isArray(value[name]));
  return form ? { [form]: value[form] } : { records: [value] };
}

// What is no number goes as it is, for the service to refuse by its position.
const number = (cell) => (cell === "" ? null : Number.isFinite(Number(cell)) ? Number(cell) : cell);
