// The training rows whose labels are probably wrong, corrected as new rows are.

import { path } from "../../api.js";
import { h } from "../../dom.js";
import { chance, whole } from "../../format.js";
import { actions, empty, linkButton, notice } from "../../widgets.js";
import { Item } from "./item.js";
import { Queue } from "./queue.js";

const PAGE = 100;

export async function suspectsPanel({ api, signal, query, drafts, info }) {
  const offset = Number(query.get("offset")) || 0;
  const address = path`models/${info.model}/versions/${info.version}/suspects?limit=${PAGE}&offset=${offset}`;
  const { suspects, total } = await api.get(address, { signal });
  if (!total)
    return empty(
      "No suspects",
      "The model agrees with the labels of the rows that it was tested on.",
    );
  const queue = drafts.of(["suspects", info.model, info.version, offset], () =>
    queueOf(api, info, suspects),
  );
  const page = (start) =>
    path`#/models/${info.model}/review?version=${info.version}&rows=suspects&offset=${start}`;
  return [
    !info.data?.kept &&
      notice(
        "warning",
        "This version did not keep its rows.",
        h("p", {}, "Correct these in your own file, and train on it again."),
      ),
    queue.element,
    actions(
      offset > 0 && linkButton("Previous", page(Math.max(0, offset - PAGE))),
      offset + PAGE < total && linkButton(`Next, of ${whole(total)}`, page(offset + PAGE)),
    ),
  ];
}

function queueOf(api, info, suspects) {
  const items = [...Map.groupBy(suspects, ({ row }) => row).values()].map((own) => item(info, own));
  const about =
    "The labels are as your data has them, worst first. Switch those that are wrong, and confirm those that are right.";
  const feedback = (checked) => ({
    version: info.version,
    training_rows: checked.map(({ subject }) => subject),
    accepted: checked.map((each) => each.labels(true)),
    rejected: checked.map((each) => each.labels(false)),
  });
  return new Queue(api, info.model, [{ title: "Suspects", about, items }], feedback);
}

/** `suspects` are all about one row. */
function item(info, suspects) {
  const [{ id, row, snippet }] = suspects;
  const doubt = ({ label, given, probability }) =>
    h(
      "p",
      { class: "muted" },
      given ? "It has “" : "It lacks “",
      h("bdi", {}, label),
      `”, which the model finds ${chance(probability)} likely.`,
    );
  return new Item({
    name: id ?? `Row ${whole(row + 1)}`,
    content: [snippet && h("p", { dir: "auto", class: "text" }, snippet), suspects.map(doubt)],
    choices: suspects.map(({ label, given }) => ({ name: label, on: given })),
    labels: info.labels,
    subject: row,
  });
}
