// Two versions side by side.

import { path } from "../api.js";
import { dumbbell, legend, scale } from "../charts/bars.js";
import { byName, table } from "../controls/table.js";
import { h } from "../dom.js";
import { METRICS, fixed, metric, signed } from "../format.js";
import { card, empty, linkButton, select, warnings } from "../widgets.js";
import { settings } from "./details.js";
import { promoteButton } from "./versions.js";

const OTHER_DATA =
  "These versions were trained and scored on different data, so a difference may come from " +
  "the rows rather than the model. For a fair comparison, evaluate both on one file.";

export async function comparePanel(context) {
  const { api, signal, query, model, info } = context;
  const others = model.versions.map((v) => v.version).filter((v) => v !== info.version);
  if (!others.length) {
    const train = linkButton("New version", path`#/train?model=${model.name}`, "primary");
    return empty("Nothing to compare yet", "This model has one version.", train);
  }
  const against =
    query.get("with") ?? others.find((v) => v === model.aliases.production) ?? others[0];
  const other = await api.get(path`models/${model.name}/versions/${against}`, { signal });
  const pair = (tab, version) =>
    path`#/models/${model.name}/${tab}?version=${info.version}&with=${version}`;
  // The default pair follows production, so a promotion would otherwise change it.
  if (!signal.aborted) history.replaceState(null, "", pair("compare", other.version));
  const choose = ({ target }) => (location.hash = pair("compare", target.value));
  const choices = others.map((version) => [version, `Version ${version}`]);
  const outlet = h("div");
  return [
    h(
      "div",
      { class: "actions apart" },
      h(
        "label",
        { class: "inline" },
        `Version ${info.version} against`,
        select({ id: "against", onchange: choose }, choices, other.version),
      ),
      h(
        "div",
        { class: "actions" },
        linkButton("Evaluate both on a file", pair("evaluate", other.version), "small"),
        [info, other].map((v) => promoteButton(context, v.version, outlet)),
      ),
    ),
    outlet,
    warnings(info.data_fingerprint === other.data_fingerprint ? [] : [OTHER_DATA]),
    h("div", { class: "columns" }, metricsCard(info, other), settingsCard(info, other)),
    labelsCard(info, other),
  ];
}

function metricsCard(info, other) {
  const rows = Object.entries(METRICS).map(([key, described]) => ({
    ...described,
    ours: metric(info.report?.metrics, key),
    theirs: metric(other.report?.metrics, key),
  }));
  const name = { title: "Metric", kind: "wide", cell: (row) => row.name };
  return card("Metrics", null, table([name, ...figureColumns(info, other)], rows));
}

function labelsCard(info, other) {
  const [ours, theirs] = [info, other].map((v) => new Map(Object.entries(v.report?.labels ?? {})));
  const gap = (row) => Math.abs((row.ours ?? 0) - (row.theirs ?? 0));
  const rows = [...new Set([...info.labels, ...other.labels])]
    .map((name) => ({ name, ours: ours.get(name)?.f1, theirs: theirs.get(name)?.f1 }))
    .sort((a, b) => gap(b) - gap(a));
  const columns = [
    { title: "Label", kind: "label", cell: (row) => h("bdi", {}, row.name) },
    { title: scale(), kind: "wide chart", cell: (row) => dumbbell(row.ours, row.theirs) },
    ...figureColumns(info, other, "minor"),
  ];
  return card(
    "F1 by label",
    "The largest differences come first.",
    legend([
      ["first", `Version ${info.version}`],
      ["second ring", `Version ${other.version}`],
    ]),
    table(columns, rows, byName("label", 12)),
  );
}

function settingsCard(info, other) {
  const [ours, theirs] = [settings(info), settings(other)];
  const names = [...new Set([...ours.keys(), ...theirs.keys()])];
  const differing = names.filter((name) => ours.get(name) !== theirs.get(name));
  const columns = [
    { title: "Setting", cell: (name) => name },
    { title: `v${info.version}`, cell: (name) => ours.get(name) ?? "–" },
    { title: `v${other.version}`, cell: (name) => theirs.get(name) ?? "–" },
  ];
  return differing.length
    ? card("Settings that differ", null, table(columns, differing, { limit: 10 }))
    : card("Settings that differ", "None: both were trained the same way.");
}

function figureColumns(info, other, kind = "") {
  return [
    { title: `v${info.version}`, kind: `number ${kind}`, cell: (row) => fixed(row.ours) },
    { title: `v${other.version}`, kind: `number ${kind}`, cell: (row) => fixed(row.theirs) },
    { title: "Difference", kind: "number", cell: difference },
  ];
}

function difference({ ours, theirs, lowerIsBetter = false }) {
  if (ours == null || theirs == null) return "–";
  const change = Number((ours - theirs).toFixed(3));
  if (change === 0) return h("span", { class: "muted" }, "same");
  const verdict = change < 0 === lowerIsBetter ? "better" : "worse";
  return h("span", { class: verdict }, signed(change), " ", h("small", {}, verdict));
}
