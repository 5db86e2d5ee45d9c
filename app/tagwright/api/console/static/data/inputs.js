// A stored row's inputs: whole, as a person reads them, and as a request takes them.

import { h } from "../dom.js";

const LONGEST_VALUE = 30;
const LONGEST_SUMMARY = 300;

const isText = ([, value]) => typeof value === "string" && value.length > LONGEST_VALUE;

function written(value) {
  if (Array.isArray(value)) return value.map(written).join(", ");
  if (value?.indices) return value.indices.map((at, n) => `${at}:${value.values[n]}`).join(" ");
  return String(value ?? "–");
}

/** Nothing is cut: a long row scrolls, which a keyboard can do only where it has the focus. */
export function wholeRow(inputs) {
  const cells = Object.entries(inputs);
  const isAlone = cells.length === 1 && typeof cells[0][1] === "string";
  const text = ([name, value]) => [
    !isAlone && h("small", {}, h("bdi", {}, name)),
    h("p", { dir: "auto", class: "text" }, value),
  ];
  const pair = ([name, value]) =>
    h("div", {}, h("dt", {}, h("bdi", {}, name)), h("dd", {}, h("bdi", {}, written(value))));
  const [texts, values] = isAlone
    ? [cells, []]
    : [cells.filter(isText), cells.filter((c) => !isText(c))];
  return h(
    "div",
    { class: "inputs", tabindex: 0, role: "group", "aria-label": "The row" },
    texts.map(text),
    values.length > 0 && h("dl", {}, values.map(pair)),
  );
}

/** The start of a row, for a list. */
export function rowSummary(inputs) {
  const cells = Object.entries(inputs).toSorted((a, b) => isText(b) - isText(a));
  const part = (cell) =>
    isText(cell) || cells.length === 1 ? written(cell[1]) : `${cell[0]}: ${written(cell[1])}`;
  return h("p", { dir: "auto" }, cells.map(part).join(" · ").slice(0, LONGEST_SUMMARY));
}

/** The row field of a request that has this one row. */
export function asRequest(inputs) {
  if (Array.isArray(inputs.features)) return { features: [inputs.features] };
  return inputs.sparse?.indices ? { sparse: [inputs.sparse] } : { records: [inputs] };
}
