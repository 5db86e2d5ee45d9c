// A label's Γ and its parts, for those who know the method.

import { bar } from "../../charts/bars.js";
import { table } from "../../controls/table.js";
import { h } from "../../dom.js";
import { fixed, percent, signed, whole } from "../../format.js";
import { disclosure, muted, tag } from "../../widgets.js";

const SHOWN = { limit: 5 };

export function gammaDetails({ gamma, votes = [], topics = [], remainder }, threshold) {
  const won = votes.filter((vote) => vote.won).length;
  let parts = "";
  if (votes.length) {
    parts = `It won ${whole(won)} of the ${whole(votes.length)} votes below, and each win adds to Γ.`;
  } else if (topics.length) {
    parts = `The topics below and the training rows above add up to it, with ${fixed(remainder)} from all others.`;
  }
  return disclosure(
    "Γ, the method's own score",
    muted(
      `It has a Γ of ${fixed(gamma, 2)}, against a threshold of ${fixed(threshold, 2)}. `,
      parts,
    ),
    votes.length > 0 && votesTable(votes),
    topics.length > 0 && topicsTable(topics),
  );
}

// The closest contests say the most, so they come first.
function votesTable(votes) {
  const rival = ({ against }) => (against === null ? h("i", {}, "no tag") : h("bdi", {}, against));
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
    { title: "Its tags and features", kind: "wide", cell: about },
    { title: "Share of the row", kind: "minor", cell: share },
    { title: "Adds", kind: "number", cell: (topic) => signed(topic.contribution) },
  ];
  return table(columns, topics, SHOWN);
}
