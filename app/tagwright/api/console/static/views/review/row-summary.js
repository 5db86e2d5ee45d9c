// A row of any kind, as a person would skim it.

import { cellsOf } from "../../data/rows.js";
import { h } from "../../dom.js";
import { whole } from "../../format.js";

const MOST_VALUES = 8;

export function rowSummary(info, field, row) {
  const cells = cellsOf(info, field, row);
  const textColumns = (info.columns ?? []).filter(({ type }) => type === "text");
  const texts = textColumns.map(({ name }) => cells.get(name)).filter(Boolean);
  for (const { name } of textColumns) cells.delete(name);
  const values = [...cells]
    .slice(0, MOST_VALUES)
    .map(([name, value]) => `${name}: ${value ?? "–"}`);
  if (cells.size > MOST_VALUES) values.push(`and ${whole(cells.size - MOST_VALUES)} more`);
  return [
    texts.map((text) => h("p", { dir: "auto", class: "text" }, text)),
    values.length > 0 && h("p", { class: "muted" }, values.join(" · ")),
  ];
}
