// A file of rows for a model's pool, with tags or without.

import { path } from "../../api.js";
import { TITLES } from "../../data/options.js";
import { Source } from "../../data/source.js";
import { fill, h } from "../../dom.js";
import { count } from "../../format.js";
import {
  actions,
  attempt,
  card,
  checkbox,
  disclosure,
  field,
  notice,
  select,
  warnings,
} from "../../widgets.js";
import { retrainButton } from "../overview/needs.js";
import { outcomes } from "./changes.js";

const MOST_NAMED = 10;
const ABSENT = [
  ["unknown", "Was not judged"],
  ["negative", "Applies to none of its rows"],
];

export async function addRowsPanel(context) {
  const { api, signal, drafts, model } = context;
  const start = () => new Source(api, { compact: true, labelsRequired: false });
  const source = drafts.of(["add rows", model.name], start);
  await source.enter(signal);
  const options = disclosure(
    "Ids and missing tags",
    h(
      "div",
      { class: "fields" },
      field(
        TITLES.id_prefix,
        h("input", { name: "id_prefix" }),
        "For a file that counts from 1 again.",
      ),
      field("A tag that the file never uses", select({ name: "absent_labels" }, ABSENT)),
    ),
    checkbox("Replace the rows that have these ids", { name: "replace", value: "true" }),
  );
  const outlet = h("div");
  const onsubmit = attempt(outlet, async ({ target }) => {
    const fields = Object.fromEntries([...new FormData(target)].filter(([, value]) => value));
    if (fields.replace) fields.replace = true;
    try {
      fill(outlet, added(context, await source.post(path`models/${model.name}/rows`, fields)));
    } catch (error) {
      options.open ||= error.problem?.code === "id_clash";
      throw error;
    }
    source.reset();
    target.reset();
  });
  const submit = actions(h("button", { class: "primary" }, "Add the rows"));
  const form = h("form", { class: "stack", onsubmit }, options, outlet, submit);
  const about = "The next retraining learns from tagged rows, and picks untagged ones for review.";
  return [source.element, card("Add rows", about, form)];
}

function added(context, receipt) {
  const names = receipt.new_labels;
  const more = names.length > MOST_NAMED ? ", …" : ".";
  const outlet = h("div");
  return notice(
    "good",
    `The rows are in: ${outcomes(receipt)}.`,
    names.length > 0 &&
      h(
        "p",
        {},
        `${count(names.length, "new tag")}: ${names.slice(0, MOST_NAMED).join(", ")}${more}`,
      ),
    warnings(receipt.warnings),
    outlet,
    actions(retrainButton(context, outlet)),
  );
}
