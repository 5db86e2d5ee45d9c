// Why a row got a label, or did not, in the words of the row itself.

import { bar, legend } from "../../charts/bars.js";
import { table } from "../../controls/table.js";
import { h } from "../../dom.js";
import { chance, percent, whole } from "../../format.js";
import { muted, tag } from "../../widgets.js";
import { gammaDetails } from "./gamma.js";
import { markedText } from "./marked-text.js";

export function whyCard(label, explanation, prediction, cells) {
  const isGiven = prediction.labels.includes(label);
  const { words = [], features = [], rows = [] } = explanation;
  const pieces = [...words.map((word) => ({ ...word, name: word.text })), ...features];
  pieces.sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
  return h(
    "section",
    { class: "card why", "aria-label": "Why" },
    h("h2", {}, isGiven ? "Why “" : "Why not “", h("bdi", {}, label), "”?"),
    decision(explanation, isGiven),
    pieces.length > 0 &&
      part(
        words.length ? "What the words say" : "What the values say",
        markedTexts(words, cells),
        piecesTable(pieces, words.length ? "Word" : "Column"),
      ),
    rows.length > 0 && part("Similar rows that it learnt from", rowList(rows)),
    explanation.shortlisted !== false && gammaDetails(explanation, prediction.gamma_threshold),
  );
}

const part = (title, ...content) =>
  h("section", { class: "stack tight", "aria-label": title }, h("h3", {}, title), content);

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
  const outcome = isGiven ? "so the label is given" : "so the label is not given";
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
      ["for", "For the label"],
      ["against", "Against it"],
    ]),
  ];
}

function piecesTable(pieces, title) {
  const reach = Math.abs(pieces[0].weight);
  const push = ({ weight }) =>
    bar(weight, { low: -reach, high: reach, mark: 0, kind: weight > 0 ? "first" : "second" });
  const columns = [
    { title, kind: "label", cell: ({ name }) => h("bdi", {}, name) },
    { title: "Pull", kind: "wide", cell: push },
    { title: "Odds with it", kind: "number", cell: ({ weight }) => odds(weight) },
  ];
  return table(columns, pieces, { limit: 5 });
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
