// The parts of a given label's Γ.

import { bar } from "../charts/bars.js";
import { fill, h } from "../dom.js";
import { fixed, percent, signed, whole } from "../format.js";
import { card, select, table, tag } from "../widgets.js";

const SHOWN = { limit: 5 };

export function explanationCard({ labels, explanation }) {
  if (!explanation)
    return card("Why", "Explanations show training data, so they need an admin key.");
  const outlet = h("div", { class: "stack" });
  const show = (label) => fill(outlet, parts(explanation[label]));
  const picker = select(
    { "aria-label": "Label to explain", onchange: ({ target }) => show(target.value) },
    labels.map((label) => [label, label]),
  );
  show(labels[0]);
  return h(
    "section",
    { class: "card", "aria-label": "Why" },
    h("header", { class: "actions" }, h("h2", {}, "Why"), picker),
    outlet,
  );
}

function parts({ gamma, votes, topics, rows, remainder }) {
  const won = votes.filter((vote) => vote.won).length;
  const sum = votes.length
    ? `It won ${whole(won)} of ${whole(votes.length)} votes, whose weights add up to its Γ of ${fixed(gamma, 2)}.`
    : `Its Γ of ${fixed(gamma)} is the sum of the topics and rows below, and ${fixed(remainder)} from all others.`;
  return [
    h("p", { class: "muted" }, sum),
    h(
      "div",
      { class: votes.length ? "columns top" : "stack" },
      votes.length > 0 && votesTable(votes),
      topics.length > 0 && topicsTable(topics),
      rows.length > 0 && rowsTable(rows, votes.length ? "Pull" : "Adds"),
    ),
  ];
}

// The closest contests say the most, so they come first.
function votesTable(votes) {
  const rival = ({ against }) =>
    against === null ? h("i", {}, "no label") : h("bdi", {}, against);
  const adds = (vote) =>
    vote.won ? signed(vote.weight, 2) : h("span", { class: "worse" }, "lost");
  const columns = [
    { title: "Vote against", kind: "wide", cell: rival },
    { title: "Margin", kind: "number muted", cell: (vote) => signed(vote.margin, 2) },
    { title: "Adds", kind: "number", cell: adds },
  ];
  return table(
    columns,
    votes.toSorted((a, b) => a.margin - b.margin),
    SHOWN,
  );
}

function topicsTable(topics) {
  const about = (topic) => [
    h("div", { class: "chips" }, topic.labels.map(tag)),
    h("small", {}, h("bdi", {}, topic.features.join(", "))),
  ];
  const share = (topic) =>
    h(
      "div",
      { class: "meter" },
      bar(topic.share, { kind: "first" }),
      h("span", {}, percent(topic.share)),
    );
  const columns = [
    { title: "Topic", kind: "muted", cell: (topic) => topic.topic },
    { title: "Its labels and features", kind: "wide", cell: about },
    { title: "Share of the row", kind: "minor", cell: share },
    { title: "Adds", kind: "number", cell: (topic) => signed(topic.contribution) },
  ];
  return table(columns, topics, SHOWN);
}

function rowsTable(rows, weightTitle) {
  const labels = (row) =>
    h("div", { class: "chips" }, row.labels.length ? row.labels.map(tag) : "–");
  const columns = [
    { title: "Training row", kind: "muted", cell: (row) => whole(row.row) },
    { title: "Its labels", kind: "wide", cell: labels },
    { title: weightTitle, kind: "number", cell: (row) => signed(row.weight) },
  ];
  return table(columns, rows, SHOWN);
}
