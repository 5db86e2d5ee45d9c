// The edits of a scheme. Each is saved alone, once the person has seen what it touches.

import { path } from "../../api.js";
import { byName, matching, table } from "../../controls/table.js";
import { Scheme } from "../../data/scheme.js";
import { ask, toast } from "../../dialogs.js";
import { fill, h } from "../../dom.js";
import { whole } from "../../format.js";
import { attempt, field } from "../../widgets.js";

const MOST_OFFERED = 20;

const lines = (text) => text.split("\n").flatMap((line) => line.trim() || []);

export class Editor {
  #context;
  #shown;
  #address;

  constructor(context, shown) {
    [this.#context, this.#shown] = [context, shown];
    this.#address = path`models/${context.model.name}/scheme`;
  }

  /** With null, a new tag. */
  edit(name) {
    const { description, parent, aliases = [] } = this.#shown.entry(name);
    const body = [
      name === null && field("Name", h("input", { name: "name", required: true })),
      field("What it means", h("input", { name: "description", value: description })),
      field("A kind of", this.#tagBox({ name: "parent", value: parent }), "A row then gets both."),
      field(
        "Other names",
        h("textarea", { name: "aliases", rows: 2 }, aliases.join("\n")),
        "One a line.",
      ),
    ];
    return ask(name === null ? "Add a tag" : `Edit ${name}`, body, "Save", (typed) =>
      this.#save((scheme) => {
        const own = name ?? typed.name.trim();
        if (name === null && scheme.names.includes(own))
          throw new Error(`${own} is a tag already.`);
        const above = typed.parent.trim() || null;
        if (above) scheme.update(above, {});
        const fields = { description: typed.description.trim() || null, parent: above };
        scheme.update(own, { ...fields, aliases: lines(typed.aliases) });
      }),
    );
  }

  merge(name) {
    const box = this.#tagBox({ name: "into", required: true });
    const body = field("Into", box, "A tag that exists takes its rows. A new name renames it.");
    return ask(`Merge or rename ${name}`, body, "Continue", (typed) => {
      const into = typed.into.trim();
      if (into === name) throw new Error("That is its name already.");
      const effect = `Rows that have “${name}” get “${into}” in its place, now and in later files.`;
      return this.#save((scheme) => scheme.merge(name, into), effect);
    });
  }

  retire(name, retired) {
    const effect = `Later versions do not give “${name}”. Its rows stay, so you can restore it.`;
    return this.#save((scheme) => scheme.update(name, { retired }), retired && effect);
  }

  /** With null, a new group. */
  editGroup(name) {
    const { labels = [], min, max } = this.#shown.groups.get(name) ?? { max: 1 };
    const number = (own, value, least) =>
      h("input", { name: own, type: "number", min: least, value });
    const tags = h("textarea", { name: "labels", rows: 4, required: true }, labels.join("\n"));
    const body = [
      name === null && field("Name", h("input", { name: "name", required: true })),
      field("Its tags", tags, "One a line."),
      h(
        "div",
        { class: "fields" },
        field("At least", number("min", min, 0)),
        field("At most", number("max", max, 1)),
      ),
    ];
    return ask(name === null ? "Add a group" : `Edit ${name}`, body, "Save", (typed) =>
      this.#save((scheme) => {
        const own = name ?? typed.name.trim();
        if (name === null && scheme.groups.has(own)) throw new Error(`${own} is a group already.`);
        const group = { labels: lines(typed.labels), min: Number(typed.min) };
        for (const label of group.labels) scheme.update(label, {});
        scheme.groups.set(own, { ...group, max: typed.max ? Number(typed.max) : null });
      }),
    );
  }

  removeGroup(name) {
    const effect = `The tags of “${name}” stay, with no limit on how many a row gets.`;
    return this.#save((scheme) => scheme.groups.delete(name), effect);
  }

  close(closed) {
    return this.#save((scheme) => {
      // The tags in use must be listed, or they would be refused too.
      if (closed) for (const name of scheme.names) scheme.update(name, {});
      scheme.closed = closed;
    });
  }

  /** A table that is chosen in the file box `input` takes the whole scheme's place. */
  takeTables(input, outlet) {
    const replace = () => {
      const form = new FormData();
      form.set("file", input.files[0]);
      const effect = `${input.files[0].name} takes the place of all descriptions, merges and groups.`;
      input.value = "";
      return this.#put(form, effect);
    };
    input.addEventListener("change", attempt(outlet, replace));
  }

  // The scheme is read again first, so that what someone else has saved meanwhile stays.
  async #save(change, effect) {
    const scheme = new Scheme(await this.#context.api.get(this.#address), this.#shown.names);
    change(scheme);
    return this.#put(scheme, effect);
  }

  /** Resolves to whether it was saved. The person is asked if there is an `effect`, or rows change. */
  async #put(body, effect) {
    const { api, refresh } = this.#context;
    const preview = await api.put(`${this.#address}?dry_run=true`, body);
    const touched = Object.entries(preview.touched).filter(([, rows]) => rows > 0);
    const question = [effect && h("p", {}, effect), touchedRows(touched)];
    if ((effect || touched.length) && !(await ask("Save this?", question, "Save"))) return false;
    await api.put(this.#address, body);
    toast("Saved. Callers see it after the next retraining.");
    refresh();
    return true;
  }

  /** A box that suggests tags, of which there may be too many to list. */
  #tagBox(attributes) {
    const list = h("datalist", { id: "tag-names" });
    const suggest = ({ target }) => {
      const found = matching(this.#shown.inUse, String, target.value).slice(0, MOST_OFFERED);
      fill(
        list,
        found.map((value) => h("option", { value })),
      );
    };
    const behaviour = { list: list.id, autocomplete: "off", onfocus: suggest, oninput: suggest };
    return [h("input", { ...attributes, ...behaviour }), list];
  }
}

function touchedRows(touched) {
  if (!touched.length) return h("p", {}, "It touches no row.");
  const columns = [
    { title: "Tag", kind: "wide", cell: ({ name }) => h("bdi", {}, name) },
    { title: "Rows that it touches", kind: "number", cell: ({ rows }) => whole(rows) },
  ];
  const rows = touched.map(([name, rows]) => ({ name, rows })).sort((a, b) => b.rows - a.rows);
  return table(columns, rows, byName("tag", 8));
}
