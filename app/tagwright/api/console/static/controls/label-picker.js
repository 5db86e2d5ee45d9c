// A box that finds one tag among any number, or takes a new one.

import { randomId } from "../api.js";
import { fill, h } from "../dom.js";
import { matching } from "./table.js";

const MOST_OFFERED = 6;

export class LabelPicker {
  #labels;
  #options;
  #list = h("ul", {
    id: `tags-${randomId()}`,
    role: "listbox",
    "aria-label": "Tags",
    hidden: true,
  });
  #offers = [];
  #active = 0;

  /** `pick(name)` is called with the choice, and `leave()` on Escape. */
  constructor(labels, { pick, leave, takesNew }) {
    [this.#labels, this.#options] = [labels, { pick, leave, takesNew }];
    this.input = h("input", {
      role: "combobox",
      placeholder: "Add a tag",
      autocomplete: "off",
      autocapitalize: "off",
      "aria-label": "Add a tag",
      "aria-controls": this.#list.id,
      "aria-expanded": "false",
      oninput: () => this.#show(this.#find()),
      onfocus: () => this.#show(this.#find()),
      onblur: () => this.#show([]),
      onkeydown: (event) => this.#press(event),
    });
    this.element = h("div", { class: "picker" }, this.input, this.#list);
  }

  /** Take what was typed and not entered. Throws where that may be part of another tag's name. */
  settle() {
    const typed = this.input.value.trim();
    if (!typed) return;
    const [first] = this.#find();
    if (first?.name.toLowerCase() === typed.toLowerCase()) return this.#choose(first.name);
    this.input.focus();
    throw new Error(
      first
        ? `Which tag is “${typed}”? Choose it from the list, or clear the box.`
        : `There is no tag “${typed}”, and this model takes no new ones. Clear the box to go on.`,
    );
  }

  #find() {
    const typed = this.input.value.trim();
    if (!typed) return [];
    const found = matching(this.#labels, String, typed).slice(0, MOST_OFFERED);
    const isNew = this.#options.takesNew && found[0]?.toLowerCase() !== typed.toLowerCase();
    return [...found.map((name) => ({ name })), ...(isNew ? [{ name: typed, isNew }] : [])];
  }

  #show(offers, active = 0) {
    [this.#offers, this.#active] = [offers, active];
    const idAt = (place) => `${this.#list.id}-${place}`;
    const option = ({ name, isNew }, place) => {
      // Before the box loses the focus, which closes the list.
      const onmousedown = (event) => {
        event.preventDefault();
        this.#choose(name);
      };
      const state = { id: idAt(place), "aria-selected": String(place === active) };
      const note = isNew && h("small", {}, " (a new tag)");
      return h("li", { role: "option", ...state, onmousedown }, h("bdi", {}, name), note);
    };
    fill(this.#list, offers.map(option));
    this.#list.hidden = !offers.length;
    this.input.ariaExpanded = String(offers.length > 0);
    this.input.setAttribute("aria-activedescendant", offers.length ? idAt(active) : "");
  }

  #choose(name) {
    this.input.value = "";
    this.#show([]);
    this.#options.pick(name);
  }

  #press(event) {
    if (event.isComposing) return;
    const { length } = this.#offers;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") this.#options.leave();
    else if (event.key === "Enter" && length) this.#choose(this.#offers[this.#active].name);
    else if (step && length) this.#show(this.#offers, (this.#active + step + length) % length);
    else return;
    event.preventDefault();
  }
}
