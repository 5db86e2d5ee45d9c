// The trade between how often a label is right and how many rows need no person.

import { path } from "../../api.js";
import { bar, legend } from "../../charts/bars.js";
import { isNumeric, isOneText } from "../../data/rows.js";
import { toast } from "../../dialogs.js";
import { fill, h } from "../../dom.js";
import { count, fixed, percent } from "../../format.js";
import { actions, card, empty, facts, linkButton, muted, notice } from "../../widgets.js";

export function precisionPanel(context) {
  const { info, drafts } = context;
  const levels = info.report?.precision_levels && trueLevels(info.report);
  if (!levels) {
    const text =
      "It has too few rows, or is from an earlier release. Train it again to choose a precision.";
    return empty("This version has no precision levels", text);
  }
  const draft = drafts.of(["precision", info.model], () => ({ level: "0.9" }));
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
      "How often must a tag be right?",
      "Tags that are sure enough are applied. A row with a doubtful one is left for a person.",
      h(
        "div",
        { class: "levels", role: "radiogroup", "aria-label": "Precision" },
        Object.entries(levels).map(choice),
      ),
    ),
    outlet,
  ];
}

/** An older report, which has no basis, counted the rows that got no label as automatic. */
function trueLevels({ precision_levels, precision_basis, empty_share }) {
  const untagged = precision_basis ? 0 : (empty_share ?? 0);
  const corrected = ([level, own]) => [
    level,
    { ...own, automatic_share: Math.max(0, own.automatic_share - untagged) },
  ];
  return Object.fromEntries(Object.entries(precision_levels).map(corrected));
}

function effectCard(info, level, { cut, recall, precision, automatic_share }) {
  const title = `At ${percent(level)} precision`;
  const settings = path`#/models/${info.model}/settings`;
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
      ["Applied tags that were right", percent(precision)],
      ["True tags that were applied", percent(recall)],
      ["Probability that a tag needs", fixed(cut, 2)],
    ]),
    actions(linkButton("Make a promise in Settings", settings)),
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
      ". Show a person the rows that are not ",
      h("code", {}, "automatic"),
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
