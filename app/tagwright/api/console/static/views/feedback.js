// The corrections that a model has been sent, each of which can be taken back.

import { path } from "../api.js";
import { table } from "../controls/table.js";
import { fromBody } from "../data/rows.js";
import { confirm, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { count, when, whole } from "../format.js";
import { actions, attempt, card, linkButton, tag } from "../widgets.js";
import { rowSummary } from "./review/row-summary.js";

const MOST_REJECTED = 3;

export function feedbackCard(context, info, { feedback, total }) {
  if (!total) {
    const review = linkButton("Review some rows", path`#/models/${info.model}/review`);
    return card("Corrections", "None has been sent yet.", actions(review));
  }
  const outlet = h("div");
  const row = (each) => {
    const { field, rows } = fromBody(each.row);
    return [
      rowSummary(info, field, rows[0]),
      h(
        "div",
        { class: "chips" },
        judgement(each),
        h("small", {}, h("bdi", {}, each.id), ` · ${when(each.created_at)}`),
      ),
    ];
  };
  const columns = [
    { title: "Row and labels", kind: "wide brief", cell: row },
    { title: "Action", kind: "number", cell: (each) => deleteButton(context, each, outlet) },
  ];
  const shown =
    total > feedback.length
      ? `, of which the newest ${whole(feedback.length)} are here`
      : ", newest first";
  return card(
    "Corrections",
    `${count(total, "correction")}${shown}.`,
    outlet,
    table(columns, feedback, { limit: 5 }),
  );
}

function judgement({ labels, accepted, rejected }) {
  if (labels) return labels.length ? labels.map(tag) : h("i", {}, "no label");
  const refused = rejected.slice(0, MOST_REJECTED).map((name) => tag(`not ${name}`));
  return [accepted.map(tag), refused, rejected.length > MOST_REJECTED && "…"];
}

function deleteButton({ api, model, refresh }, { id }, outlet) {
  const onclick = attempt(outlet, async () => {
    const text =
      "The next retraining leaves it out. Versions that have learnt from it do not change.";
    if (!(await confirm("Delete this correction?", text, "Delete"))) return;
    await api.request("DELETE", path`models/${model.name}/feedback/${id}`);
    toast("The correction was deleted.");
    refresh();
  });
  return h(
    "button",
    { class: "small", "aria-label": `Delete correction ${id}`, onclick },
    "Delete",
  );
}
