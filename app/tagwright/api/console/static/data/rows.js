// Rows to tag, from what a person pastes or drops. They travel as {field, rows, ids}, where
// `field` is the one of /predict's row fields that `rows` belongs in.

import { path } from "../api.js";
import { count } from "../format.js";
import { ChosenFile } from "./chosen-file.js";

const ROW_FIELDS = ["features", "sparse", "records", "texts"];
const PAIR = /^\d+:[^:]+$/;

export const isNumeric = (info) => !info.columns?.some(({ type }) => type !== "numeric");

export const isOneText = (info) => info.columns?.length === 1 && info.columns[0].type === "text";

/** The service reads the file, as it would to tag it. Adds `more` and `warnings`. */
export async function readFile({ api, signal, info }, file, limit) {
  await new ChosenFile(file).check();
  const form = new FormData();
  form.set("file", file);
  const address = path`models/${info.model}/versions/${info.version}/rows?limit=${limit}`;
  const reply = await api.post(address, form, { signal });
  return { ...reply, ...fromBody(reply) };
}

/** JSON, numbers and index:value pairs are read here, and tables and texts as a file would be. */
export async function readPasted(context, pasted, limit) {
  // Only line ends are trimmed: a tab at either end stands beside an empty cell.
  const text = pasted.replace(/^[\r\n]+|[\r\n]+$/g, "");
  if (!text.trim()) throw new Error("There are no rows yet. Paste some, or drop a file.");
  const found = parseJson(text.trim(), context.info) ?? parseNumbers(text, context.info);
  if (!found) return readFile(context, new File([text], "pasted"), limit);
  const ids = found.ids?.slice(0, limit);
  return { ...found, rows: found.rows.slice(0, limit), ids, more: found.rows.length > limit };
}

/** A request's row field, and its rows. */
function fromBody(body) {
  const field = ROW_FIELDS.find((name) => Array.isArray(body[name]));
  if (!field) return null;
  const isOneVector = field === "features" && !Array.isArray(body.features[0]);
  return { field, rows: isOneVector ? [body.features] : body[field], ids: body.ids };
}

/** One row's values, by the name of the column, or its position where it has none. */
export function cellsOf(info, field, row) {
  const nameAt = (position) => info.columns?.[position]?.name ?? String(position);
  if (field === "texts") return new Map([[nameAt(0), row]]);
  if (field === "records") return new Map(Object.entries(row));
  if (field === "features") return new Map(row.map((value, place) => [nameAt(place), value]));
  return new Map(row.indices.map((position, place) => [nameAt(position), row.values[place]]));
}

function parseJson(text, info) {
  // A whole curl command will do, as the docs and the Precision tab print them.
  const body = /^curl\s[^]*?-d\s+'([^]*)'/.exec(text)?.[1].replaceAll("'\\''", "'") ?? text;
  if (!/^[[{]/.test(body)) return null;
  let value;
  try {
    value = JSON.parse(body);
  } catch {
    // It may be JSON Lines, or a ticket that opens with "[urgent]".
    return null;
  }
  if (!Array.isArray(value)) return fromBody(value) ?? { field: "records", rows: [value] };
  const [first] = value;
  if (first?.constructor === Object) return { field: "records", rows: value };
  const areTexts = typeof first === "string" && isOneText(info);
  return fromBody(areTexts ? { texts: value } : { features: value });
}

function parseNumbers(text, info) {
  if (!isNumeric(info)) return null;
  // Brackets and quotes come along when numbers are copied out of a request.
  const lines = text
    .replace(/^ *\[|[\]}']+\s*$/g, "")
    .split(/[\r\n]+/)
    .filter((line) => line.trim());
  const table = lines.map((line) => line.replace(/^ +| +$/g, "").split(/ *[,;\t] *| +/));
  if (table.flat().every((cell) => PAIR.test(cell)))
    return { field: "sparse", rows: table.map(sparse) };
  if (table[0].some((cell) => Number.isNaN(Number(cell))) && table.length > 1) return null;
  const width = info.n_features;
  if (table.every((cells) => cells.length === width)) {
    return { field: "features", rows: table.map((cells) => cells.map(number)) };
  }
  // One long row may be wrapped, and then a separator at a line's end is no empty cell.
  const cells = table.flatMap((line) => (line.at(-1) === "" ? line.slice(0, -1) : line));
  if (cells.length !== width) {
    throw new Error(
      `That is ${count(cells.length, "value")}, and a row has ${count(width, "number")}.`,
    );
  }
  return { field: "features", rows: [cells.map(number)] };
}

function sparse(cells) {
  const pairs = cells.map((cell) => cell.split(":"));
  const indices = pairs.map(([index]) => Number(index));
  return { indices, values: pairs.map(([, value]) => number(value)) };
}

// What is no number goes as it is, for the service to refuse by its position.
function number(cell) {
  if (cell === "") return null;
  return Number.isFinite(Number(cell)) ? Number(cell) : cell;
}
