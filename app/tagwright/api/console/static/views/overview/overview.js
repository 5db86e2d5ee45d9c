// A model's first page: is it keeping its promise, how much is automatic, and what needs me now?

import { path } from "../../api.js";
import { bar } from "../../charts/bars.js";
import { qualityChart } from "../../charts/quality.js";
import { byName, table } from "../../controls/table.js";
import { h } from "../../dom.js";
import { count, percent, whole } from "../../format.js";
import { actions, badge, card, linkButton, muted, select } from "../../widgets.js";
import { needsCard } from "./needs.js";

const PERIODS = [7, 30, 90].map((days) => [days, `Last ${days} days`]);
const VERDICTS = {
  holds: ["Yes", "good"],
  short: ["No", "bad"],
  unknown: ["Too early to say", ""],
};

export async function overviewPanel(context) {
  const { api, signal, query, model } = context;
  const days = Number(query.get("days")) || 30;
  const [quality, policy] = await Promise.all([
    api.get(path`models/${model.name}/quality?days=${days}`, { signal }),
    api.get(path`models/${model.name}/policy`, { signal }),
  ]);
  const isMeasured = quality.precision.estimate != null;
  return [
    h("div", { class: "columns" }, promiseCard(quality, policy), automaticCard(quality)),
    await needsCard(context, quality),
    (isMeasured || query.has("days")) && plotCard(quality),
    isMeasured && labelsCard(quality),
  ];
}

const answer = (text, kind = "") => h("p", { class: `verdict ${kind}` }, text);

const range = ({ interval: [low, high] }) => `${percent(low)} to ${percent(high)}`;

function promiseCard({ model, promised, verdict, precision, recall, n_checked, days }, { review }) {
  const title = "Is it keeping its promise?";
  const settings = (text) => actions(linkButton(text, path`#/models/${model}/settings`));
  if (promised == null) {
    const text = "Say how often a tag must be right. Rows that it is less sure of go to a person.";
    return card(title, null, answer("No promise yet"), muted(text), settings("Make a promise"));
  }
  const promise = `The promise is that ${percent(promised)} of the tags that it gives are right.`;
  const found =
    precision.estimate == null
      ? `No spot check of the last ${days} days bears on that yet.`
      : `In ${count(n_checked, "spot check")}, ${percent(precision.estimate)} were right, so the true ` +
        `share is probably ${range(precision)}.`;
  return card(
    title,
    null,
    answer(...VERDICTS[verdict]),
    h("p", {}, `${promise} ${found}`),
    recall.estimate != null && muted(`It gave ${percent(recall.estimate)} of the tags that apply.`),
    verdict === "short" &&
      muted("It gives fewer, surer tags by itself until checks agree. Retraining wins them back."),
    !review && settings("Turn review on to measure it"),
  );
}

function automaticCard({ model, automatic_share: share, n_rows, days }) {
  const title = "How much is automatic?";
  if (share == null) {
    const text = n_rows
      ? `It tagged ${count(n_rows, "row")} in the last ${days} days, but with no promise to keep.`
      : `Your systems have sent it no rows in the last ${days} days.`;
    return card(title, null, answer("Not known yet"), muted(text));
  }
  return card(
    title,
    null,
    answer(percent(share)),
    bar(share, { kind: "first" }),
    h("p", {}, `That share needed no person. It tagged ${count(n_rows, "row")} in ${days} days.`),
    share === 0 &&
      muted(
        "No row was sure enough for the promise. Review rows and retrain, or ",
        h("a", { href: path`#/models/${model}/precision` }, "see what a lower promise gives"),
        ".",
      ),
  );
}

function plotCard({ model, days, series, promised, precision }) {
  const onchange = ({ target }) => {
    location.hash = path`#/models/${model}/overview?days=${target.value}`;
  };
  return card(
    "Live precision",
    "From spot checks alone: rows that were drawn at random, and that a person has judged.",
    actions(select({ id: "period", "aria-label": "Period", onchange }, PERIODS, days)),
    precision.estimate == null
      ? muted("There is none in this period.")
      : qualityChart(series, promised, precision),
  );
}

function labelsCard({ labels }) {
  const rows = Object.entries(labels).map(([name, figures]) => ({ name, ...figures }));
  rows.sort((a, b) => (b.verdict === "short") - (a.verdict === "short"));
  const name = (row) => [
    h("bdi", {}, row.name),
    " ",
    row.verdict === "short" && badge("short", "bad"),
  ];
  const columns = [
    { title: "Tag", kind: "wide", cell: name },
    { title: "Checked", kind: "number muted", cell: (row) => whole(row.n_given) },
    { title: "Right", kind: "number", cell: (row) => percent(row.precision.estimate) },
    { title: "Probably", kind: "number minor muted", cell: (row) => range(row.precision) },
  ];
  const about = "Those that fall short come first, then the commonest.";
  return card("Spot checks by tag", about, table(columns, rows, byName("tag", 8)));
}
