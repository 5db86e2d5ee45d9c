// What the person has said about how a file is to be read. It outlasts each reading of the file.

import { fill, h } from "../dom.js";
import { disclosure, field, select } from "../widgets.js";
import { READING_OPTIONS, TITLES } from "./options.js";

const LISTS = {
  label: "label_columns",
  text: "text_columns",
  categorical: "categorical_columns",
  ignored: "ignore_columns",
};
const NUMBERS = { numeric: "Number", boolean: "Yes or no" };

export class Corrections {
  /** The column that each of `id_column`, `time_column` and `group_column` names. */
  roles = new Map();
  sheet = "";
  labelFile = null;
  #uses = new Map();
  #detected = new Map();
  #typedLabels;
  #labelFileNote = h("div");
  #changed;

  /** `changed()` is called after a change that fires no event of its own. */
  constructor(changed) {
    this.#changed = changed;
    const control = ([name, { title, hint, choices }]) => {
      const input = choices ? select({ name }, choices) : h("input", { name, autocomplete: "off" });
      return field(title, input, hint);
    };
    const onchange = ({ target }) => {
      if (target.files.length) this.useLabelFile(target.files[0]);
      target.value = "";
    };
    this.options = disclosure(
      "Reading options",
      h(
        "div",
        { class: "fields" },
        Object.entries(READING_OPTIONS).map(control),
        field(TITLES.label_file, h("input", { type: "file", accept: ".xml", onchange })),
      ),
    );
    this.controls = [this.#labelFileNote, this.options];
    this.#typedLabels = this.options.querySelector("[name=label_columns]");
    this.#typedLabels.addEventListener("change", () => this.#forgetLabels());
  }

  /** Mulan's XML, which names the label columns, or null for none. */
  useLabelFile(file) {
    // Held as text, so that it no longer matters what becomes of the file.
    this.labelFile = file && { name: file.name, content: file.arrayBuffer() };
    if (file) this.#forgetLabels();
    const remove = () => {
      this.useLabelFile(null);
      this.#changed();
    };
    const button = h("button", { type: "button", class: "small", onclick: remove }, "Remove it");
    const note = file && h("span", {}, "The tag columns come from ", h("b", {}, file.name), ".");
    fill(this.#labelFileNote, file && h("div", { class: "actions" }, note, button));
  }

  useOf({ name, role, type }) {
    if (this.#uses.has(name)) return this.#uses.get(name);
    if (role !== "feature") return role;
    return type in LISTS ? type : "detected";
  }

  /** The uses that the service can be made to apply to a column, as [use, text]. */
  choicesFor(column) {
    const type = this.#detected.get(column.name);
    // The columns of a file that was refused have no type.
    const unknown = column.type ? "Input" : "Detect";
    const asDetected = type ? NUMBERS[type] : unknown;
    const choices = [
      ["label", "Tags"],
      asDetected && ["detected", asDetected],
      ["categorical", "Category"],
      ["text", "Text"],
      ["ignored", "Leave out"],
    ];
    return choices.filter(Boolean);
  }

  choose(columns, name, use) {
    const labels = columns.filter((column) => this.useOf(column) === "label");
    if (use === "label" || labels.some((column) => column.name === name)) {
      this.chooseLabels(labels.map((column) => column.name));
    }
    this.#uses.set(name, use);
  }

  /** These replace whatever named the label columns before. */
  chooseLabels(names) {
    this.#typedLabels.value = "";
    this.useLabelFile(null);
    this.#forgetLabels();
    for (const name of names) this.#uses.set(name, "label");
  }

  /** Learn from a reading, so that the choices shown are the ones that applied. */
  settle(columns) {
    for (const { name, role, type } of columns) {
      if (this.#uses.get(name) === "detected") this.#uses.delete(name);
      const wasForced = ["text", "categorical"].includes(this.#uses.get(name));
      if (role !== "label" && !wasForced) this.#detected.set(name, type);
    }
  }

  /** Drop what was said of columns and sheets that the file lacks. Returns whether there was any. */
  keepOnly({ columns, sheets }) {
    if (this.sheet && !sheets?.includes(this.sheet)) {
      this.sheet = "";
      return true;
    }
    if (!columns) return false;
    const [kept, before] = [new Set(columns), this.#uses.size + this.roles.size];
    for (const name of this.#uses.keys()) if (!kept.has(name)) this.#uses.delete(name);
    for (const [option, name] of this.roles) if (!kept.has(name)) this.roles.delete(option);
    return this.#uses.size + this.roles.size < before;
  }

  /** The body of an upload, with other `fields`. */
  async form(file, fields) {
    const form = new FormData();
    for (const { name, value } of this.options.querySelectorAll("[name]")) form.set(name, value);
    for (const [option, name] of [...this.roles, ...Object.entries(fields)]) form.set(option, name);
    form.set("sheet", this.sheet);
    const withRole = new Set(this.roles.values());
    const chosen = [...this.#uses].filter(([name]) => !withRole.has(name));
    for (const [use, option] of Object.entries(LISTS)) {
      const names = chosen.filter(([, own]) => own === use).map(([name]) => name);
      if (names.length) form.set(option, JSON.stringify(names));
    }
    if (this.labelFile && form.get("label_columns")) {
      throw new Error(
        `Both “Tag columns” and ${this.labelFile.name} name the tags. Clear one of them.`,
      );
    }
    if (this.labelFile) form.set("label_file", new Blob([await this.labelFile.content]));
    form.set("file", file);
    return form;
  }

  #forgetLabels() {
    for (const [name, use] of this.#uses) if (use === "label") this.#uses.delete(name);
  }
}
