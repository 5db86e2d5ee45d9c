// One row in; its labels and the reasons for them out.

import { cellsOf } from "../../data/rows.js";
import { toast } from "../../dialogs.js";
import { fill, h } from "../../dom.js";
import { actions, attempt, card, empty, failure, notice, stack, working } from "../../widgets.js";
import { labelsCard } from "./labels.js";
import { rowForm } from "./row-form.js";
import { whyCard } from "./why.js";

export function tryPanel(context) {
  const [outlet, stale, labels] = [h("div"), h("div"), h("div", { class: "answer" })];
  const reasons = h("div", { class: "answer" });
  const { controls, read } = rowForm(context, outlet, () => form.requestSubmit());
  const markStale = (isStale) => {
    for (const part of [labels, reasons]) part.classList.toggle("stale", isStale);
    const text = h("p", {}, "These tags are for the earlier one. Predict again.");
    fill(stale, isStale && notice("warning", "The row has changed.", text));
  };
  const clear = () => {
    fill(labels);
    fill(reasons, empty("No row yet", "Fill in a row to see its tags, and why it got them."));
    markStale(false);
  };
  let edits = 0;
  const onsubmit = attempt(outlet, async () => {
    const editsSent = edits;
    try {
      await answer(context, await read(), labels, reasons);
    } catch (error) {
      clear();
      throw error;
    }
    markStale(edits !== editsSent);
    labels.scrollIntoView({ block: "nearest" });
  });
  const oninput = () => {
    edits += 1;
    if (labels.firstChild && !stale.firstChild) markStale(true);
  };
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  const submit = h("button", { class: "primary" }, "Predict");
  const form = h(
    "form",
    { class: "stack", onsubmit, oninput, onkeydown },
    controls,
    outlet,
    actions(submit, h("small", { class: "minor" }, "or Ctrl + Enter")),
  );
  clear();
  if (repeat(context).isDue) setTimeout(() => form.requestSubmit());
  repeat(context).isDue = false;
  const left = stack(card("Row", null, form), stale, labels);
  return h("div", { class: "columns aside top" }, left, reasons);
}

async function answer(context, { field, row }, labels, reasons) {
  const { api, signal, info, followsProduction } = context;
  const body = { model: info.model, version: info.version, [field]: [row], record: false };
  const first = followsProduction ? { ...body, version: "production" } : body;
  const {
    version,
    predictions: [prediction],
  } = await explainOrPredict(api, first, signal);
  if (version !== info.version) return followProduction(context, version);
  const cells = cellsOf(info, field, row);
  const known = new Map(Object.entries(prediction.explanation ?? {}));
  let asked = null;

  async function explain(label) {
    asked = label;
    list.markAsked(label);
    try {
      if (!known.has(label)) {
        fill(reasons, card("Why", null, working("Finding the reasons…")));
        const reply = await api.post("explain", { ...body, explain_labels: [label] }, { signal });
        known.set(label, reply.predictions[0].explanation[label]);
      }
      // The person may have asked about another label, or another row, in the meantime.
      if (asked !== label || !labels.contains(list)) return;
      fill(reasons, whyCard(label, known.get(label), prediction, cells));
    } catch (error) {
      if (labels.contains(list)) fill(reasons, failure(error));
    }
  }

  const ask = async (label) => {
    await explain(label);
    reasons.scrollIntoView({ block: "nearest" });
  };
  const list = labelsCard(info, prediction, ask);
  fill(labels, list);
  if (prediction.explanation) await explain(list.best);
  else fill(reasons, card("Why", "Explanations show training data, so they need an admin key."));
}

// The new version may take other inputs, so the whole page is drawn for it, and then asks again.
function followProduction(context, version) {
  toast(`Production has moved to version ${version}.`);
  repeat(context).isDue = true;
  context.refresh();
}

const repeat = ({ drafts, info }) => drafts.of(["try again", info.model], () => ({ isDue: false }));

// A key that may only predict gets the scores alone.
async function explainOrPredict(api, body, signal) {
  try {
    return await api.post("explain", body, { signal, mayBeForbidden: true });
  } catch (error) {
    if (error.status !== 403) throw error;
    return api.post("predict", body, { signal });
  }
}
