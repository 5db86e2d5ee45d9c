// Every write to a model's rows, and the way to take one back.

import { path } from "../../api.js";
import { table } from "../../controls/table.js";
import { confirm, toast } from "../../dialogs.js";
import { h } from "../../dom.js";
import { count, sentence, when, whole } from "../../format.js";
import { badge, button, card, empty, pager } from "../../widgets.js";

const PAGE = 50;
const KINDS = {
  rows: "Rows were added",
  train: "A training file",
  feedback: "Corrections",
  scheme: "The tags were edited",
  delete_feedback: "A correction was deleted",
  erase: "A row was erased",
};
const STATES = { displaced: "replaced by a later file", taken_back: "taken back" };

export const stateBadge = (state) => state in STATES && badge(STATES[state]);

export const outcomes = ({ added, changed, unchanged }) =>
  `${whole(added)} new, ${whole(changed)} changed, ${whole(unchanged)} as before`;

export async function changesPanel(context) {
  const { api, signal, query, model } = context;
  const offset = Number(query.get("offset")) || 0;
  const address = path`models/${model.name}/changes?limit=${PAGE}&offset=`;
  const { changes, total } = await api.get(address + offset, { signal });
  if (!total) return empty("No changes yet", "Each file and each correction is listed here.");
  const outlet = h("div");
  const action = ({ id, reversible }) => reversible && takeBackButton(context, id, outlet);
  const columns = [
    { title: "No.", kind: "muted", cell: ({ id }) => id },
    { title: "Change", kind: "wide", cell: described },
    { title: "Action", kind: "number", cell: action },
  ];
  return [
    card("Changes", `${count(total, "change")}, newest first.`, outlet, table(columns, changes)),
    pager(`#/${address}`, offset, PAGE, total),
  ];
}

function described(change) {
  const { kind, filename, state, who, created_at, n_rows } = change;
  const title = h("b", {}, KINDS[kind] ?? sentence(kind));
  const hasOutcomes = kind !== "erase" && change.added + change.changed + change.unchanged > 0;
  return [
    h("div", { class: "chips" }, title, filename && h("bdi", {}, filename), stateBadge(state)),
    h(
      "small",
      {},
      h("bdi", {}, who),
      ` · ${when(created_at)}`,
      hasOutcomes && ` · ${count(n_rows, "row")}: ${outcomes(change)}`,
    ),
  ];
}

export function takeBackButton({ api, model, refresh }, id, outlet, text = "Take back") {
  const name = `Take back change ${id}`;
  const takeBack = async () => {
    const effect = "Its rows return to what they were without it. Retrain for callers to see that.";
    if (!(await confirm(`${name}?`, effect, "Take back"))) return;
    await api.delete(path`models/${model.name}/changes/${id}`);
    toast(`Change ${id} was taken back. Retrain to learn without it.`);
    refresh();
  };
  return button(text, outlet, takeBack, { class: "small", "aria-label": name });
}
