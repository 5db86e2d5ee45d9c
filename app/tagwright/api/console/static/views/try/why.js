// Why a row got a label, or did not, in the words of the row itself.

import { bar, legend } from "../../charts/bars.js";
import { table } from "../../controls/table.js";
import { h } from "../../dom.js";
import { chance, percent, whole } from "../../format.js";
import { disclosure, muted, tag } from "../../widgets.js";
import { gammaDetails } from "./gamma.js";
import { markedText } from "./marked-text.js";

const SET_ASIDE = {
  markup: "Markup",
  headers: "Mail headers",
  quote: "Quoted mail",
  signature: "A signature",
  notice: "A legal notice",
};

export function whyCard(label, explanation, prediction, cells) {
  const isGiven = prediction.labels.includes(label);
  const { words = [], features = [], rows = [] } = explanation;
  const pieces = [...words.map((word) => ({ ...word, name: word.text })), ...features];
  // What explains the outcome comes first: for a label that was not given, what speaks against it.
  const explains = ({ weight }) => weight > 0 === isGiven;
  pieces.sort((a, b) => explains(b) - explains(a) || Math.abs(b.weight) - Math.abs(a.weight));
  return h(
    "section",
    { class: "card why", "aria-label": `Why ${isGiven ? "" : "not "}${label}` },
    h("h2", {}, isGiven ? "Why “" : "Why not “", h("bdi", {}, label), "”?"),
    decision(explanation, isGiven),
    pieces.length > 0 &&
      part(
        words.length ? "What the words say" : "What the values say",
        markedTexts(words, cells),
        piecesTable(pieces, words.length ? "Word" : "Column"),
      ),
    prediction.set_aside?.length > 0 && setAside(prediction.set_aside),
    rows.length > 0 && part("Similar rows that it learnt from", rowList(rows)),
    explanation.shortlisted !== false && gammaDetails(explanation, prediction.gamma_threshold),
  );
}

const part = (title, ...content) => h("div", { class: "stack tight" }, h("h3", {}, title), content);

function setAside(parts) {
  const shown = ({ kind, text }) => [
    h("small", {}, SET_ASIDE[kind] ?? kind),
    h("blockquote", { dir: "auto", class: "muted", tabindex: 0 }, text),
  ];
  return disclosure("Parts of the text that it did not read", parts.map(shown));
}

function decision({ probability, cut, shortlisted }, isGiven) {
  if (shortlisted === false) {
    const reason = "Few similar rows have it, and the row does not match its name.";
    return h("p", {}, `It is not on this row's shortlist. ${reason}`);
  }
  if (probability == null || cut == null)
    return muted("This version has no probabilities, so Γ decides.");
  // Rounded alike, a near miss would read as "38%, under the cut of 38%".
  const isClose = percent(probability) === percent(cut);
  const [sure, needed] = isClose
    ? [probability, cut].map((value) => `${(value * 100).toFixed(1)}%`)
    : [chance(probability), chance(cut)];
  const relation = probability >= cut ? "passes" : "is under";
  const outcome = isGiven ? "so the tag is given" : "so the tag is not given";
  const ending = isGiven === probability >= cut ? `, ${outcome}.` : ".";
  return h(
    "div",
    { class: "stack tight" },
    h(
      "p",
      {},
      "The model finds it ",
      h("b", {}, sure),
      ` likely. That ${relation} the cut of `,
      h("b", {}, needed),
      ending,
    ),
    bar(probability, { mark: cut, kind: isGiven ? "first" : "" }),
  );
}

function markedTexts(words, cells) {
  if (!words.length) return null;
  const strongest = Math.max(...words.map(({ weight }) => Math.abs(weight)));
  const byColumn = Map.groupBy(words, ({ column }) => column);
  const quote = ([column, own]) =>
    h(
      "blockquote",
      { dir: "auto", tabindex: 0 },
      byColumn.size > 1 && h("small", { class: "block" }, column),
      markedText(String(cells.get(column) ?? ""), own, strongest),
    );
  return [
    [...byColumn].filter(([column]) => cells.has(column)).map(quote),
    legend([
      ["for", "For the tag"],
      ["against", "Against it"],
    ]),
  ];
}

function piecesTable(pieces, title) {
  const reach = Math.max(...pieces.map(({ weight }) => Math.abs(weight)));
  const push = ({ weight }) =>
    bar(weight, { low: -reach, high: reach, mark: 0, kind: weight > 0 ? "first" : "second" });
  const columns = [
    { title, kind: "label", cell: ({ name }) => h("bdi", {}, name) },
    { title: "Pull", kind: "wide", cell: push },
    { title: "Odds with it", kind: "number", cell: ({ weight }) => odds(weight) },
  ];
  return table(columns, pieces, { limit: 12 });
}

/** A change of the log-odds, as the factor that it is. */
function odds(weight) {
  const factor = Math.exp(Math.abs(weight));
  const direction = weight > 0 ? "higher" : "lower";
  if (factor < 1.05) return `barely ${direction}`;
  if (factor >= 1000) return `over 1,000× ${direction}`;
  return `${factor.toFixed(factor < 10 ? 1 : 0)}× ${direction}`;
}

function rowList(rows) {
  const describe = ({ id, row, snippet, labels }) => [
    snippet && h("p", { dir: "auto" }, snippet),
    h(
      "div",
      { class: "chips" },
      h("small", {}, h("bdi", {}, id ?? `Row ${whole(row + 1)}`)),
      labels.map(tag),
    ),
  ];
  return table([{ title: "Training row", kind: "wide", cell: describe }], rows, { limit: 3 });
}
