// A job's comparison of two versions, in words and in one picture.

import { bar } from "../charts/bars.js";
import { intervalChart } from "../charts/interval.js";
import { table } from "../controls/table.js";
import { inPageWords } from "../data/options.js";
import { h } from "../dom.js";
import { METRICS, count, fixed, signed } from "../format.js";
import { muted, notice } from "../widgets.js";

const VERDICTS = {
  better: ["good", "is better than"],
  worse: ["error", "is worse than"],
  same: ["plain", "is about as good as"],
  unknown: ["warning", "could not be judged against"],
};

export function verdictCard({ version, comparison }, { withReason = true } = {}) {
  const { against, verdict, reason, interval } = comparison;
  const [kind, relation] = VERDICTS[verdict];
  const changes = Object.entries(comparison.labels).map(([name, change]) => ({ name, change }));
  changes.sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
  const high = Math.abs(changes[0]?.change);
  return h(
    "section",
    { class: "card", "aria-label": "Verdict" },
    h("h2", {}, "Verdict"),
    notice(
      kind,
      `Version ${version} ${relation} version ${against}.`,
      withReason && h("p", {}, inPageWords(reason)),
    ),
    interval && difference(version, comparison),
    changes.length > 0 &&
      h(
        "div",
        { class: "columns top" },
        changeList(
          "Tags that gained",
          changes.filter(({ change }) => change > 0),
          high,
        ),
        changeList(
          "Tags that lost",
          changes.filter(({ change }) => change < 0),
          high,
        ),
      ),
  );
}

function difference(version, comparison) {
  const { metric, against, n_rows, candidate, incumbent, difference, interval } = comparison;
  const { name, lowerIsBetter } = METRICS[metric];
  const [low, high] = interval;
  const text =
    `On the ${count(n_rows, "row")} that both were judged on, ${name} is ${fixed(candidate)} for ` +
    `version ${version} and ${fixed(incumbent)} for version ${against}, a difference of ` +
    `${signed(difference)}. On other rows like these it would lie between ${signed(low)} and ` +
    `${signed(high)}, with 95% confidence.`;
  const ends = [`Version ${against} is better`, `Version ${version} is better`];
  if (lowerIsBetter) ends.reverse();
  // A version that learnt wrong tags can win when it is scored against those same tags.
  const seemsNoWorse = lowerIsBetter ? low <= 0 : high >= 0;
  const caveat =
    "The figures below did not decide this. They take the rows' tags as right, so they cannot " +
    "show all that is wrong with a version.";
  return [
    comparison.verdict === "worse" && seemsNoWorse && h("p", {}, caveat),
    intervalChart(difference, interval, ends),
    muted(text),
  ];
}

function changeList(title, changes, high) {
  const kind = ({ change }) => (change > 0 ? "first" : "second");
  const picture = (label) => bar(Math.abs(label.change), { high, kind: kind(label) });
  const columns = [
    { title: "Tag", kind: "label", cell: ({ name }) => h("bdi", {}, name) },
    { title: "Change in F1", kind: "wide", cell: picture },
    { title: "By", kind: "number", cell: ({ change }) => signed(change) },
  ];
  return h(
    "section",
    { class: "stack tight", "aria-label": title },
    h("h3", {}, title),
    changes.length ? table(columns, changes) : muted("None among the largest changes."),
  );
}
