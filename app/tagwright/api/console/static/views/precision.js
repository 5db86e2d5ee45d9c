// The trade between how often a label is right and how many rows need no person.

import { path } from "../api.js";
import { bar, legend } from "../charts/bars.js";
import { isNumeric, isOneText } from "../data/rows.js";
import { toast } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { count, fixed, percent } from "../format.js";
import { actions, card, empty, facts, linkButton, muted, notice } from "../widgets.js";

/** {level}, which this tab and Review share. */
export const chosenPrecision = ({ drafts, info }) =>
  drafts.of(["precision", info.model], () => ({ level: "0.9" }));

export function precisionPanel(context) {
  const { info } = context;
  const levels = info.report?.precision_levels;
  if (!levels) {
    const text =
      "It has too few rows, or is from an earlier release. Train it again to choose a precision.";
    return empty("This version has no precision levels", text);
  }
  const draft = chosenPrecision(context);
  const outlet = h("div", { class: "columns top" });
  const show = (level) => {
    draft.level = level;
    fill(outlet, effectCard(info, level, levels[level]), requestCard(context, level));
  };
  const choice = ([level, { cut, automatic_share }]) => {
    const state = { checked: level === draft.level, onchange: () => show(level) };
    return h(
      "label",
      { class: "level" },
      h(
        "span",
        {},
        h("input", { type: "radio", name: "level", ...state }),
        h("b", {}, percent(level)),
      ),
      bar(automatic_share, { kind: "first" }),
      h(
        "small",
        {},
        cut == null ? "Out of reach" : `${percent(automatic_share)} of rows automatic`,
      ),
    );
  };
  show(draft.level);
  return [
    card(
      "How often must a label be right?",
      "Labels that are sure enough are applied. A row with a doubtful one is left for a person.",
      h(
        "div",
        { class: "levels", role: "radiogroup", "aria-label": "Precision" },
        Object.entries(levels).map(choice),
      ),
    ),
    outlet,
  ];
}

function effectCard(info, level, { cut, recall, precision, automatic_share }) {
  const title = `At ${percent(level)} precision`;
  const review = path`#/models/${info.model}/review?version=${info.version}`;
  const source = `Measured on ${count(info.report.n_rows, "row")} that the model had not seen.`;
  if (cut == null) {
    const text = "Every row would go to a person. Choose a lower level, or train on more rows.";
    return card(
      title,
      source,
      notice("warning", "This version cannot promise that.", h("p", {}, text)),
    );
  }
  return card(
    title,
    source,
    h(
      "p",
      { class: "lead" },
      h("b", {}, percent(automatic_share)),
      " of rows are tagged automatically",
    ),
    bar(automatic_share, { kind: "first" }),
    legend([
      ["first", "Automatic"],
      ["", `${percent(1 - automatic_share)} need a look`],
    ]),
    facts([
      ["Applied labels that were right", percent(precision)],
      ["True labels that were applied", percent(recall)],
      ["Probability that a label needs", fixed(cut, 2)],
    ]),
    actions(linkButton("See it on your own rows", review)),
  );
}

function requestCard({ api, info }, level) {
  const body = { model: info.model };
  if (!info.aliases.includes("production")) body.version = info.version;
  Object.assign(body, { precision: Number(level) }, sampleRow(info));
  const lines = [`curl ${quoted(new URL("predict", location.href).href)}`];
  if (api.key) lines.push('-H "Authorization: Bearer $TAGWRIGHT_KEY"');
  lines.push(`-d ${quoted(JSON.stringify(body, null, 2))}`);
  const command = h("pre", { class: "code" }, lines.join(" \\\n  "));
  const onclick = async () => {
    getSelection().selectAllChildren(command);
    // Browsers keep the clipboard from a page whose address is not secure.
    const copied = await navigator.clipboard?.writeText(command.textContent).then(
      () => true,
      () => false,
    );
    toast(
      copied ? "The request was copied." : "The request is selected. Press Ctrl + C to copy it.",
    );
  };
  return card(
    "The request",
    "For whoever connects your system to this service.",
    command,
    muted(
      "In the reply, apply ",
      h("code", {}, "labels"),
      ". Show a person the rows that have anything in ",
      h("code", {}, "review"),
      ", or are ",
      h("code", {}, "novel"),
      ".",
    ),
    actions(h("button", { onclick }, "Copy")),
  );
}

function sampleRow(info) {
  if (isOneText(info)) return { texts: ["Your text here"] };
  if (isNumeric(info) && !(info.columns?.length <= 20))
    return { sparse: [{ indices: [0], values: [1] }] };
  const cell = ({ name, type }) => [name, type === "text" ? "Your text here" : null];
  return { records: [Object.fromEntries(info.columns.map(cell))] };
}

/** For a POSIX shell, in which a column's name must stay text. */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
