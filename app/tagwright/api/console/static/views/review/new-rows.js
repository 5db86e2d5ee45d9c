// Paste or drop rows, see what would be applied and what needs a look, and correct it.

import { randomId } from "../../api.js";
import { DropZone } from "../../controls/drop-zone.js";
import { isOneText, readFile, readPasted } from "../../data/rows.js";
import { confirm } from "../../dialogs.js";
import { fill, h } from "../../dom.js";
import { chance, count, percent } from "../../format.js";
import {
  actions,
  attempt,
  badge,
  card,
  failure,
  field,
  select,
  stack,
  warnings,
  working,
} from "../../widgets.js";
import { chosenPrecision } from "../precision.js";
import { Item } from "./item.js";
import { Queue } from "./queue.js";
import { rowSummary } from "./row-summary.js";

const MOST_ROWS = 300;
const MOST_SCORES = 20;
const RUNNERS_UP = 2;
const ZONE = {
  name: "File of rows",
  title: "Or drop a file here",
  note: "CSV, Excel, JSON or plain text. Any tags in it are left out.",
};

export function newRowsPanel(context) {
  const { info, drafts, signal } = context;
  const draft = drafts.of(["review", info.model, info.version], () => ({
    input: h("textarea", { rows: 4, dir: "auto" }),
    result: stack(),
  }));
  const outlet = h("div");

  async function show(reading) {
    const unsent = draft.queue?.unsent.length;
    const loss = `You checked ${count(unsent ?? 0, "row")} and have not sent that yet.`;
    if (unsent && !(await confirm("Start again?", loss, "Start again"))) return;
    fill(outlet, working("Tagging…"));
    const batch = await reading();
    const { queue, notes } = await tagged(context, batch);
    draft.queue?.discard();
    Object.assign(draft, { batch, queue });
    fill(draft.result, warnings(notes), queue.element);
    fill(outlet);
    queue.focus();
  }

  const report = (error) => fill(outlet, failure(error));
  const take = ([file]) => show(() => readFile(context, file, MOST_ROWS)).catch(report);
  const zone = new DropZone({ ...ZONE, compact: true }, take);
  zone.listen(signal);
  const onsubmit = attempt(outlet, () =>
    show(() => readPasted(context, draft.input.value, MOST_ROWS)),
  );
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  const hint = isOneText(info)
    ? "One text a line, or cells from a spreadsheet with their header."
    : "Cells from a spreadsheet or a CSV file, with their header.";
  const form = h(
    "form",
    { class: "stack", onsubmit, onkeydown },
    h("div", { class: "columns intake" }, field("Rows", draft.input, hint), zone.element),
    outlet,
    actions(
      h("button", { class: "primary" }, "Tag them"),
      levelControl(context, () => draft.batch && show(() => draft.batch).catch(report)),
    ),
  );
  return [
    card("Rows to review", "Nothing is kept until you send it as feedback.", form),
    draft.result,
  ];
}

function levelControl(context, changed) {
  const levels = Object.keys(context.info.report?.precision_levels ?? {});
  const chosen = chosenPrecision(context);
  const onchange = ({ target }) => {
    chosen.level = target.value;
    changed();
  };
  const list = select(
    { onchange },
    levels.map((level) => [level, percent(level)]),
    chosen.level,
  );
  return levels.length > 0 && h("label", { class: "inline muted" }, "Precision", list);
}

async function tagged(context, batch) {
  const { api, signal, info } = context;
  const body = { model: info.model, version: info.version, max_scores: MOST_SCORES };
  if (info.report?.precision_levels) body.precision = Number(chosenPrecision(context).level);
  const reply = await api.post("predict", { ...body, [batch.field]: batch.rows }, { signal });
  const [doubtful, sure] = [[], []];
  const madeIds = idsByContent(context, batch.rows);
  for (const [place, prediction] of reply.predictions.entries()) {
    const group = doubtAbout(prediction) ? doubtful : sure;
    group.push(item(info, batch, place, prediction, madeIds[place]));
  }
  const groups = [
    {
      title: "Needs a look",
      about: "A dashed label is one that the model is not sure enough of.",
      items: doubtful,
    },
    { title: "Would be applied", about: "These labels would go on with no check.", items: sure },
  ];
  const feedback = (items) => ({
    [batch.field]: items.map(({ subject }) => subject.row),
    ids: items.map(({ subject }) => subject.id),
    labels: items.map((each) => each.labels()),
  });
  const notes = [...(batch.warnings ?? [])];
  if (batch.more)
    notes.push(`These are the first ${MOST_ROWS} rows. Review the rest in another go.`);
  if (body.precision && reply.precision_cut == null) {
    notes.push(
      `This version cannot promise ${percent(body.precision)} precision, so every row needs a look.`,
    );
  }
  return { queue: new Queue(api, info.model, groups, feedback), notes };
}

/** A row that is tagged again keeps its id, so that a second correction replaces the first. */
function idsByContent({ drafts, info }, rows) {
  const repeats = new Map();
  return rows.map((row) => {
    const content = JSON.stringify(row);
    repeats.set(content, (repeats.get(content) ?? 0) + 1);
    const name = ["review id", info.model, content, repeats.get(content)];
    return drafts.of(name, () => `review-${randomId()}`);
  });
}

function doubtAbout({ labels, review, novel }) {
  if (novel) return "Unfamiliar";
  if (review?.length) return "Not sure";
  return labels.length ? null : "No label";
}

function item(info, { field: rowField, rows, ids }, place, prediction, madeId) {
  const doubt = doubtAbout(prediction);
  const scores = new Map(Object.entries(prediction.probabilities ?? prediction.gamma));
  const review = prediction.review ?? [];
  const proposed = new Set([...prediction.labels, ...review]);
  const runnersUp = [...scores.keys()].filter((name) => !proposed.has(name));
  runnersUp.sort((a, b) => scores.get(b) - scores.get(a));
  const choice = (name) => ({
    name,
    on: proposed.has(name),
    isDoubtful: review.includes(name),
    note: prediction.probabilities && scores.has(name) && chance(scores.get(name)),
  });
  const ownId = String(ids?.[place] ?? prediction.id ?? "");
  return new Item({
    name: ownId || `Row ${place + 1}`,
    badges: doubt && badge(doubt, "busy"),
    content: rowSummary(info, rowField, rows[place]),
    choices: [...proposed, ...runnersUp.slice(0, RUNNERS_UP)].map(choice),
    labels: info.labels,
    subject: { row: rows[place], id: ownId || madeId },
  });
}
