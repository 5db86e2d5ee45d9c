// How a version was made, and what it takes.

import { byName, table } from "../../controls/table.js";
import { h } from "../../dom.js";
import { ALGORITHMS, bytes, count, duration, when, whole } from "../../format.js";
import { card, facts, warnings } from "../../widgets.js";

export function detailsPanel({ info }) {
  const origin = [
    ["Created", when(info.created_at)],
    ["Training rows", whole(info.n_rows)],
    ["Corrections among them", whole(info.data?.n_feedback ?? 0)],
    ["Rows kept for retraining", info.data?.kept ? "Yes" : "No"],
    ["Training time", duration(info.training_seconds)],
    ["Size", bytes(info.size_bytes)],
    ["Data fingerprint", h("code", {}, info.data_fingerprint.slice(0, 16))],
    [
      "Source",
      info.job_id ? h("a", { href: `#/jobs/${info.job_id}` }, "Training job") : "Imported",
    ],
  ];
  const columns = [
    { title: "Column", kind: "wide", cell: (column) => h("bdi", {}, column.name) },
    { title: "Type", kind: "number muted", cell: (column) => column.type },
  ];
  const inputs = info.columns
    ? card("Input", null, table(columns, info.columns, byName("column", 10)))
    : card("Input", `${count(info.n_features, "number")} a row, known by position.`);
  return [
    warnings(info.warnings),
    h(
      "div",
      { class: "columns top" },
      h("div", { class: "stack" }, card("Version", info.description, facts(origin)), inputs),
      card("Settings, as used", null, facts([...settings(info)])),
    ),
  ];
}

/** A version's settings as text by name, with nested ones under dotted names. */
export function settings(info) {
  const { scaling, optimize, seed, params, budgets } = info;
  const encoder = info.fine_tune ? `${info.encoder}, fine-tuned` : info.encoder;
  const algorithm = ALGORITHMS[info.algorithm];
  return new Map(flatten({ algorithm, encoder, scaling, optimize, seed, ...params, budgets }, ""));
}

function flatten(values, prefix) {
  return Object.entries(values).flatMap(([name, value]) =>
    value?.constructor === Object
      ? flatten(value, `${prefix}${name}.`)
      : [[prefix + name, [value].flat().map(asText).join(", ")]],
  );
}

const asText = (value) =>
  typeof value === "number" && !Number.isInteger(value)
    ? String(Number(value.toPrecision(4)))
    : String(value ?? "none");
