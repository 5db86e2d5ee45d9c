// A job's comparison of two versions, in words and in one picture.

import { path } from "../api.js";
import { bar } from "../charts/bars.js";
import { intervalChart } from "../charts/interval.js";
import { table } from "../controls/table.js";
import { h } from "../dom.js";
import { METRICS, fixed, signed } from "../format.js";
import { actions, linkButton, muted, notice } from "../widgets.js";

const VERDICTS = {
  better: ["good", "is better than"],
  worse: ["error", "is worse than"],
  same: ["plain", "is about as good as"],
  unknown: ["warning", "could not be judged against"],
};

export function verdictCard({ model, version, comparison }, title = "Verdict") {
  const { against, verdict, reason, interval } = comparison;
  const [kind, relation] = VERDICTS[verdict];
  const changes = Object.entries(comparison.labels).map(([name, change]) => ({ name, change }));
  changes.sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
  const high = Math.abs(changes[0]?.change);
  const compare = path`#/models/${model}/compare?version=${version}&with=${against}`;
  return h(
    "section",
    { class: "card", "aria-label": title },
    h("h2", {}, title),
    notice(kind, `Version ${version} ${relation} version ${against}.`, h("p", {}, reason)),
    interval && difference(version, comparison),
    changes.length > 0 &&
      h(
        "div",
        { class: "columns top" },
        changeList(
          "Labels that gained",
          changes.filter(({ change }) => change > 0),
          high,
        ),
        changeList(
          "Labels that lost",
          changes.filter(({ change }) => change < 0),
          high,
        ),
      ),
    actions(linkButton("Compare the two", compare)),
  );
}

function difference(version, { metric, against, candidate, incumbent, difference, interval }) {
  const { name, lowerIsBetter } = METRICS[metric];
  const [low, high] = interval;
  const text =
    `${name} is ${fixed(candidate)} against ${fixed(incumbent)}, a difference of ` +
    `${signed(difference)}. On other rows like these it would lie between ${signed(low)} and ` +
    `${signed(high)}, with 95% confidence.`;
  const ends = [`Version ${against} is better`, `Version ${version} is better`];
  if (lowerIsBetter) ends.reverse();
  return [intervalChart(difference, interval, ends), muted(text)];
}

function changeList(title, changes, high) {
  const kind = ({ change }) => (change > 0 ? "first" : "second");
  const picture = (label) => bar(Math.abs(label.change), { high, kind: kind(label) });
  const columns = [
    { title: "Label", kind: "label", cell: ({ name }) => h("bdi", {}, name) },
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
