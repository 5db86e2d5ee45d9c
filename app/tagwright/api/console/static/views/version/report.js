// A report, as pictures.

import { bar, dumbbell, legend, scale } from "../../charts/bars.js";
import { calibrationChart } from "../../charts/calibration.js";
import { cutChart } from "../../charts/cut.js";
import { byName, table } from "../../controls/table.js";
import { h } from "../../dom.js";
import { METRICS, count, fixed, metric, whole } from "../../format.js";
import { apart, badge, card, empty, muted, select, tiles, warnings } from "../../widgets.js";

const HEADLINES = ["micro_f1", "macro_f1", "average_precision", "calibration_error"];
const METHODS = {
  cross_validation: "each scored by a model that was not trained on it",
  holdout: "held out of training",
  evaluation: "of the evaluation data",
};
const SPLITS = { time: " (the latest ones)", group: " (in whole groups)" };
const NATURAL = new Intl.Collator(undefined, { numeric: true });
// With fewer rows, one mistake decides a label's figures.
const FEWEST_ROWS = 5;
const isRare = ({ support }) => support < FEWEST_ROWS;
const commonest = (a, b) => b.support - a.support;
const ORDERS = {
  support: ["Commonest first", commonest],
  // Of equally weak labels, the one with more rows costs more.
  weakest: [
    "Weakest first",
    (a, b) => isRare(a) - isRare(b) || (a.f1 ?? 0) - (b.f1 ?? 0) || commonest(a, b),
  ],
  name: ["By name", (a, b) => NATURAL.compare(a.name, b.name)],
};

export function reportPanel({ info }) {
  if (info.report) return reportSections(info.report, info.warnings, info.cuts);
  const text = "There were too few tagged rows to hold any out. Review more, and retrain.";
  return [warnings(info.warnings), empty("This version has no report", text)];
}

/** `cuts` are the version's own, by label, where they are known. */
export function reportSections(report, otherWarnings, cuts = null) {
  const distinctCuts = [...new Set(Object.values(cuts ?? {}))].sort((a, b) => a - b);
  return [
    headlines(report),
    report.cut_curve.length > 0 &&
      h(
        "div",
        { class: "columns" },
        cutCard(report, distinctCuts),
        card(
          "Calibration",
          "On the diagonal, a probability means what it says.",
          calibrationChart(report.calibration),
        ),
      ),
    labelsCard(report, distinctCuts.length > 1 && cuts),
    report.members.length > 0 && membersCard(report.members),
    metricsCard(report),
    unseenCard(Object.entries(report.unseen_labels)),
    warnings(otherWarnings.filter((text) => !report.warnings.includes(text))),
  ];
}

export function headlines(report) {
  const tile = (key) => {
    const baseline = report.baseline.metrics[key];
    const note = key === "calibration_error" ? "Lower is better" : `Baseline ${fixed(baseline)}`;
    return [METRICS[key].name, fixed(report.metrics[key]), note];
  };
  return [warnings(report.warnings), muted(source(report)), tiles(HEADLINES.map(tile))];
}

function source({ n_rows, split, method }) {
  return `These figures are from ${count(n_rows, "row")}${SPLITS[split] ?? ""}, ${METHODS[method]}.`;
}

/** `cuts` are distinct, and rise. */
function cutCard(report, cuts) {
  let about = "A higher cut gives fewer, surer tags.";
  let own = null;
  if (cuts.length === 1) {
    about = `This version's cut is ${fixed(cuts[0], 2)}. A higher one gives fewer, surer tags.`;
    const { precision, recall, metrics } = report;
    own = { threshold: cuts[0], precision, recall, micro_f1: metrics.micro_f1 };
  } else if (cuts.length > 1) {
    about =
      `This version has a cut for each tag, from ${fixed(cuts[0], 2)} to ` +
      `${fixed(cuts.at(-1), 2)}. Here is what one cut for all would do.`;
  }
  return card("The effect of the cut", about, cutChart(report.cut_curve, own));
}

function labelsCard(report, cuts) {
  const labels = Object.entries(report.labels).map(([name, figures]) => ({ name, ...figures }));
  const columns = [
    { title: "Tag", kind: "label", cell: (label) => h("bdi", {}, label.name) },
    { title: scale(), kind: "wide chart", cell: (l) => dumbbell(l.precision, l.recall) },
    { title: "Precision", kind: "number minor", cell: (label) => fixed(label.precision, 2) },
    { title: "Recall", kind: "number minor", cell: (label) => fixed(label.recall, 2) },
    { title: "F1", kind: "number", cell: (label) => fixed(label.f1, 2) },
    cuts && { title: "Cut", kind: "number minor", cell: (label) => fixed(cuts[label.name], 2) },
    { title: "Rows", kind: "number muted", cell: (label) => whole(label.support) },
  ];
  const sorted = (order) => labels.toSorted(ORDERS[order][1]);
  const list = table(columns, sorted("support"), {
    ...byName("tag", 12),
    rowClass: (label) => isRare(label) && "muted",
  });
  const onchange = ({ target }) => list.showRows(sorted(target.value));
  const orders = Object.entries(ORDERS).map(([key, [title]]) => [key, title]);
  return card(
    "Precision and recall by tag",
    "Precision: how often a tag is right when given. Recall: how often it is given when right. " +
      `Those with fewer than ${FEWEST_ROWS} rows say little, so they are grey and never rank as weakest.`,
    apart(
      legend([
        ["first", "Precision"],
        ["second ring", "Recall"],
      ]),
      select({ "aria-label": "Order", onchange }, orders),
    ),
    list,
  );
}

function unseenCard(entries) {
  const labels = entries.map(([name, support]) => ({ name, support })).sort(commonest);
  const columns = [
    { title: "Tag", kind: "wide", cell: (label) => h("bdi", {}, label.name) },
    { title: "Rows", kind: "number", cell: (label) => whole(label.support) },
  ];
  const title = "Tags that the model has never seen";
  return labels.length > 0 && card(title, null, table(columns, labels, byName("tag", 8)));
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
    { title: "Model", kind: "number", cell: (key) => fixed(metric(report.metrics, key)) },
    {
      title: "Baseline",
      kind: "number muted",
      cell: (key) => fixed(metric(report.baseline.metrics, key)),
    },
  ];
  const baseline = "The baseline gives every row the commonest tags.";
  return card("All metrics", `${source(report)} ${baseline}`, table(columns, Object.keys(METRICS)));
}
