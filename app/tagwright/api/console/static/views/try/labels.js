// A row's labels, and how near every other label came.

import { bar, legend } from "../../charts/bars.js";
import { byName, table } from "../../controls/table.js";
import { h } from "../../dom.js";
import { chance, fixed } from "../../format.js";
import { card, notice, tag } from "../../widgets.js";

const SHOWN = 6;

/** `ask(label)` explains one. The element has `best`, a label, and `markAsked(label)`. */
export function labelsCard(info, prediction, ask) {
  const { labels, probabilities, gamma, gamma_threshold } = prediction;
  const given = new Set(labels);
  // A version with a shortlist scores only some of its labels.
  const scores = new Map(Object.entries(probabilities ?? gamma));
  const rows = info.labels.map((name) => ({
    name,
    score: scores.get(name),
    isGiven: given.has(name),
  }));
  const merit = ({ score }) => score ?? -Number.MAX_VALUE;
  rows.sort((a, b) => b.isGiven - a.isGiven || merit(b) - merit(a));
  const range = {
    low: Math.min(0, rows.at(-1).score ?? 0),
    high: Math.max(rows[0].score, gamma_threshold),
  };

  const meter = ({ name, score, isGiven }) => {
    if (score == null) return h("small", {}, "Not on the shortlist");
    const kind = isGiven ? "first" : "";
    const scale = probabilities ? { mark: info.cuts[name] } : { ...range, mark: gamma_threshold };
    const figure = probabilities ? chance(score) : fixed(score, 2);
    return h("div", { class: "meter" }, bar(score, { ...scale, kind }), h("span", {}, figure));
  };
  let asked = null;
  const question = ({ name, isGiven }) => {
    const text = isGiven ? "Why" : "Why not";
    const state = {
      value: name,
      "aria-label": `${text} ${name}?`,
      "aria-pressed": String(name === asked),
    };
    return h("button", { class: "quiet small", ...state, onclick: () => ask(name) }, `${text}?`);
  };
  const columns = [
    { title: "Tag", kind: "label short", cell: ({ name }) => h("bdi", {}, name) },
    { title: probabilities ? "Probability" : "Γ score", kind: "wide", cell: meter },
    { title: "Reason", kind: "number", cell: question },
  ];
  const rowClass = ({ isGiven }) => (isGiven ? "given" : "muted");
  const limit = rows.length <= SHOWN + 2 ? rows.length : Math.max(SHOWN, labels.length + 2);
  const element = card(
    "Tags",
    !probabilities && "Γ decides: this version had too few rows to learn probabilities.",
    h(
      "div",
      { class: "chips large", role: "status" },
      labels.length ? labels.map(tag) : "No tag passes its cut.",
    ),
    prediction.novel && unfamiliar(),
    prediction.corrected &&
      notice("plain", "A person has corrected this very row, and that decides."),
    prediction.automatic === false &&
      notice("plain", "It is not sure enough of this row, which would go to a person."),
    table(columns, rows, { ...byName("tag", limit), rowClass }),
    legend([
      ["first", "Given"],
      ["", "Not given"],
      ["tick", "The cut to pass"],
    ]),
  );
  const markAsked = (label) => {
    asked = label;
    for (const button of element.querySelectorAll("[aria-pressed]")) {
      button.ariaPressed = String(button.value === label);
    }
  };
  return Object.assign(element, { best: rows[0].name, markAsked });
}

function unfamiliar() {
  const text = "It is unlike the rows that the model learnt from, so have a person check it.";
  return notice("warning", "This row is unfamiliar.", h("p", {}, text));
}
