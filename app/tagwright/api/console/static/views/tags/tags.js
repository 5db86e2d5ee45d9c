// A model's tags: what each means, how they relate, and which are retired.

import { byName, table } from "../../controls/table.js";
import { Scheme } from "../../data/scheme.js";
import { h } from "../../dom.js";
import { count } from "../../format.js";
import { actions, badge, button, card, muted, tag } from "../../widgets.js";
import { Editor } from "./editor.js";

const MOST_SHOWN = 12;

export async function tagsPanel(context) {
  const scheme = await Scheme.load(context);
  const editor = context.caller.may("admin") && new Editor(context, scheme);
  return [tagsCard(scheme, editor), groupsCard(scheme, editor), newTagsCard(scheme, editor)];
}

const small = (text, name, outlet, action) =>
  button(text, outlet, action, { class: "small", "aria-label": `${text} ${name}` });

function tagsCard(scheme, editor) {
  const outlet = h("div");
  const rows = scheme.names.map((name) => ({ ...scheme.entry(name), name }));
  const order = new Intl.Collator(undefined, { numeric: true });
  rows.sort((a, b) => !!a.retired - !!b.retired || order.compare(a.name, b.name));
  const buttons = ({ name, retired }) =>
    h(
      "div",
      { class: "row-actions" },
      !retired && small("Edit", name, outlet, () => editor.edit(name)),
      !retired && small("Merge or rename", name, outlet, () => editor.merge(name)),
      small(retired ? "Restore" : "Retire", name, outlet, () => editor.retire(name, !retired)),
    );
  const columns = [
    { title: "Tag", kind: "wide", cell: described },
    editor && { title: "Actions", kind: "number", cell: buttons },
  ];
  const file = h("input", { type: "file", hidden: true, "aria-label": "Table of tags" });
  if (editor) editor.takeTables(file, outlet);
  return card(
    "Tags",
    `${count(scheme.inUse.length, "tag")} in use. Callers see an edit after the next retraining.`,
    editor &&
      actions(
        button("Add a tag", outlet, () => editor.edit(null), { class: "primary" }),
        h("button", { onclick: () => file.click() }, "Replace all from a table"),
        file,
      ),
    outlet,
    rows.length > 0 && table(columns, rows, { ...byName("tag", 25), rowClass: () => "stacks" }),
  );
}

function described({ name, description, parent, aliases, retired }) {
  const note = (lead, text) => h("small", { class: "block" }, lead, h("bdi", {}, text));
  return [
    h("div", { class: "chips" }, h("bdi", { class: "strong" }, name), retired && badge("retired")),
    description && h("p", { dir: "auto" }, description),
    parent && note("A kind of ", parent),
    aliases?.length > 0 && note("Also known as ", aliases.join(", ")),
  ];
}

function groupsCard(scheme, editor) {
  const outlet = h("div");
  const describe = ([name, group]) => [
    h("p", {}, h("bdi", { class: "strong" }, name), h("small", {}, ` ${limits(group)}`)),
    h(
      "div",
      { class: "chips" },
      group.labels.slice(0, MOST_SHOWN).map(tag),
      group.labels.length > MOST_SHOWN && "…",
    ),
  ];
  const buttons = ([name]) =>
    h(
      "div",
      { class: "row-actions" },
      small("Edit", `the group ${name}`, outlet, () => editor.editGroup(name)),
      small("Remove", `the group ${name}`, outlet, () => editor.removeGroup(name)),
    );
  const columns = [
    { title: "Group", kind: "wide", cell: describe },
    editor && { title: "Actions", kind: "number", cell: buttons },
  ];
  return card(
    "Groups",
    "A group limits how many of its tags a row gets, such as exactly one urgency.",
    outlet,
    scheme.groups.size
      ? table(columns, [...scheme.groups], { limit: 10 })
      : muted("There is none."),
    editor && actions(button("Add a group", outlet, () => editor.editGroup(null))),
  );
}

function limits({ min, max }) {
  if (min && min === max) return `exactly ${min}`;
  const parts = [min > 0 && `at least ${min}`, max != null && `at most ${max}`];
  return parts.filter(Boolean).join(", ") || "any number";
}

function newTagsCard({ closed }, editor) {
  const outlet = h("div");
  const [state, verb] = closed
    ? ["A correction or a file with a tag that is not listed here is refused.", "Allow new tags"]
    : ["Any correction or file can bring a new tag.", "Allow only these tags"];
  const change = editor && actions(button(verb, outlet, () => editor.close(!closed)));
  return card("New tags", state, outlet, change);
}
