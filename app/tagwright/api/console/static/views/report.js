// A report, as pictures.

import { bar, dumbbell, legend, scale } from "../charts/bars.js";
import { calibrationChart } from "../charts/calibration.js";
import { cutChart } from "../charts/cut.js";
import { fill, h } from "../dom.js";
import { METRICS, count, fixed, whole } from "../format.js";
import { badge, card, empty, select, table, warnings } from "../widgets.js";

const HEADLINES = ["micro_f1", "macro_f1", "average_precision", "calibration_error"];
const METHODS = {
  cross_validation: "each scored by a model that was not trained on it",
  holdout: "held out of training",
  evaluation: "of the evaluation data",
};
const ORDERS = {
  support: ["Commonest first", (a, b) => b.support - a.support],
  weakest: ["Weakest first", (a, b) => (a.f1 ?? 0) - (b.f1 ?? 0)],
  name: ["By name", (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true })],
};

export function reportPanel({ info }) {
  if (info.report) return reportSections(info.report, info.warnings);
  const text = "There were too few rows to hold any out. Train on more to see how well it does.";
  return [warnings(info.warnings), empty("This version has no report", text)];
}

export function reportSections(report, otherWarnings) {
  const unseen = Object.entries(report.unseen_labels).map(([name, n]) => `${name} (${whole(n)})`);
  return [
    headlines(report),
    report.cut_curve.length > 0 &&
      h(
        "div",
        { class: "columns" },
        card(
          "The effect of the cut",
          "A higher cut gives fewer, surer labels.",
          cutChart(report.cut_curve),
        ),
        card(
          "Calibration",
          "On the diagonal, a probability means what it says.",
          calibrationChart(report.calibration),
        ),
      ),
    labelsCard(report),
    report.members.length > 0 && membersCard(report.members),
    metricsCard(report),
    unseen.length > 0 && card("Labels that the model has never seen", unseen.join(", ")),
    warnings(otherWarnings.filter((text) => !report.warnings.includes(text))),
  ];
}

export function headlines(report) {
  const tile = (key) => {
    const baseline = report.baseline.metrics[key];
    const note = key === "calibration_error" ? "Lower is better" : `Baseline ${fixed(baseline)}`;
    const figure = h("dd", {}, h("b", {}, fixed(report.metrics[key])), h("small", {}, note));
    return h("div", {}, h("dt", {}, METRICS[key].name), figure);
  };
  return [warnings(report.warnings), h("dl", { class: "card tiles" }, HEADLINES.map(tile))];
}

function labelsCard(report) {
  const labels = Object.entries(report.labels).map(([name, figures]) => ({ name, ...figures }));
  const columns = [
    { title: "Label", kind: "label", cell: (label) => h("bdi", {}, label.name) },
    { title: scale(), kind: "wide chart", cell: (l) => dumbbell(l.precision, l.recall) },
    { title: "Precision", kind: "number minor", cell: (label) => fixed(label.precision, 2) },
    { title: "Recall", kind: "number minor", cell: (label) => fixed(label.recall, 2) },
    { title: "F1", kind: "number", cell: (label) => fixed(label.f1, 2) },
    { title: "Rows", kind: "number muted", cell: (label) => whole(label.support) },
  ];
  const outlet = h("div");
  const show = (order) =>
    fill(outlet, table(columns, labels.toSorted(ORDERS[order][1]), { limit: 12 }));
  const orders = Object.entries(ORDERS).map(([key, [title]]) => [key, title]);
  show("support");
  return card(
    "Precision and recall by label",
    "Precision: how often a label is right when given. Recall: how often it is given when right.",
    h(
      "div",
      { class: "actions apart" },
      legend([
        ["first", "Precision"],
        ["second ring", "Recall"],
      ]),
      select({ "aria-label": "Order", onchange: ({ target }) => show(target.value) }, orders),
    ),
    outlet,
  );
}

function membersCard(members) {
  const strength = (m) => bar(m.average_precision ?? 0, { kind: m.kept ? "first" : "" });
  const columns = [
    { title: "Member", cell: (member) => member.name },
    { title: "Average precision", kind: "wide", cell: strength },
    { title: "Alone", kind: "number", cell: (member) => fixed(member.average_precision) },
    { title: "Use", cell: (member) => (member.kept ? badge("kept", "good") : badge("dropped")) },
  ];
  return card("Members", "The models that were tried for the stack.", table(columns, members));
}

function metricsCard(report) {
  const about = (key) =>
    METRICS[key].about + (METRICS[key].lowerIsBetter ? "; lower is better" : "");
  const columns = [
    { title: "Metric", kind: "label", cell: (key) => METRICS[key].name },
    { title: "Meaning", kind: "wide minor muted", cell: about },
    { title: "Model", kind: "number", cell: (key) => fixed(report.metrics[key]) },
    { title: "Baseline", kind: "number muted", cell: (key) => fixed(report.baseline.metrics[key]) },
  ];
  const source = `From ${count(report.n_rows, "row")}, ${METHODS[report.method]}.`;
  const baseline = "The baseline gives every row the commonest labels.";
  return card("All metrics", `${source} ${baseline}`, table(columns, Object.keys(METRICS)));
}
