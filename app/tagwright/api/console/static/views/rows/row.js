// One row, whole: its tags, which can be corrected, its history, and the way to erase it.

import { path } from "../../api.js";
import { table } from "../../controls/table.js";
import { TagChoice } from "../../controls/tag-choice.js";
import { wholeRow } from "../../data/inputs.js";
import { Scheme } from "../../data/scheme.js";
import { toast } from "../../dialogs.js";
import { h } from "../../dom.js";
import { when } from "../../format.js";
import { apart, button, card, tag } from "../../widgets.js";
import { stateBadge } from "./changes.js";
import { eraseButton } from "./erasure.js";

export const SOURCES = { file: "A file", feedback: "A correction", traffic: "Traffic" };

export async function rowPanel(context, id) {
  const { api, signal, drafts, model, refresh } = context;
  const [row, scheme] = await Promise.all([
    api.get(path`models/${model.name}/rows/${id}`, { signal }),
    Scheme.load(context),
  ]);
  // What was not saved stays for as long as nobody changes the row.
  const name = ["row", model.name, id, row.history.length, ...row.labels];
  const draft = drafts.saved(name, () => TagChoice.draft(row.labels));
  const choice = new TagChoice(draft, scheme, { changed: () => drafts.save(name) });
  const outlet = h("div");
  const save = async () => {
    await api.post(path`models/${model.name}/feedback`, { ids: [id], labels: [choice.read()] });
    toast("The tags were saved. The next retraining learns from them.");
    refresh();
  };
  return [
    h(
      "section",
      { class: "card", "aria-label": "Row" },
      h("h2", {}, h("bdi", {}, id)),
      wholeRow(row.inputs),
      h("h3", {}, "Which tags apply?"),
      choice.element,
      outlet,
      apart(button("Save", outlet, save, { class: "primary" }), eraseButton(context, id, outlet)),
    ),
    historyCard(row.history),
  ];
}

function historyCard(history) {
  const entry = (own) => [
    h("div", { class: "chips" }, judgement(own), stateBadge(own.state)),
    h(
      "small",
      {},
      `${SOURCES[own.source]} from `,
      h("bdi", {}, own.who),
      ` · ${when(own.created_at)} · change ${own.change}`,
    ),
  ];
  const columns = [{ title: "Judgement", kind: "wide", cell: entry }];
  return card("History", "Newest first.", table(columns, history.toReversed(), { limit: 20 }));
}

function judgement({ labels, rejected, complete }) {
  const tags = [...labels, ...(complete ? [] : rejected.map((name) => `not ${name}`))].map(tag);
  return tags.length ? tags : h("i", {}, complete ? "No tag applies" : "Not judged");
}
