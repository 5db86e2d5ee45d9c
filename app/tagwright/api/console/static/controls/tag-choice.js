// The tags of one row, which a person switches on and off, and adds to.

import { fill, h } from "../dom.js";
import { LabelPicker } from "./label-picker.js";

const DIGITS = 9;
const MOST_LISTED = 24;
const MOST_RECENT = 6;

export class TagChoice {
  #draft;
  #scheme;
  #changed;
  #picker;
  #offered;
  #chips = h("div", { class: "chips", role: "group", "aria-label": "Tags" });

  /**
   * `draft` is {on, seen, typed}: the tags that are on, those that ever were, and what is in the
   * box. `recent` are tags to keep at hand, the latest first. `leave()` is called when the box is
   * done with.
   */
  constructor(draft, scheme, { recent = [], changed = () => {}, leave = () => {} } = {}) {
    [this.#draft, this.#scheme, this.#changed] = [draft, scheme, changed];
    const all = [...new Set([...scheme.inUse, ...recent])];
    const others = all.length <= MOST_LISTED ? all : recent.slice(0, MOST_RECENT);
    // Where every tag has a digit, each keeps its own from row to row.
    const order = all.length <= DIGITS ? [...all, ...draft.seen] : [...draft.seen, ...others];
    this.#offered = [...new Set(order)];
    const pick = (name) => {
      this.#set(name, true);
      leave();
    };
    this.#picker = new LabelPicker(all, { pick, leave, takesNew: !scheme.closed });
    this.#picker.input.value = draft.typed;
    this.#picker.input.addEventListener("input", () => this.#keep());
    this.element = h("div", { class: "choices" }, this.#chips, this.#picker.element);
    this.#draw();
  }

  static draft = (labels) => ({ on: [...labels], seen: [...labels], typed: "" });

  /** The tags that are on, with any that was typed and not entered. */
  read() {
    this.#picker.settle();
    return this.#draft.on;
  }

  /** Switch the tag at a place, from 0. */
  toggle(place) {
    const name = this.#offered[place];
    if (name !== undefined) this.#set(name, !this.#draft.on.includes(name));
  }

  startAdding() {
    this.#picker.input.focus();
  }

  /** What is on always obeys the scheme, so that what is saved is what was seen. */
  #set(name, isOn) {
    const [draft, scheme] = [this.#draft, this.#scheme];
    const added = isOn ? scheme.lineage(name) : [];
    const off = new Set(isOn ? added.flatMap((own) => scheme.rivals(own)) : [name]);
    const kept = draft.on.filter((own) => !scheme.lineage(own).some((above) => off.has(above)));
    draft.on = [...new Set([...kept, ...added])];
    draft.seen = [...new Set([...draft.seen, ...added])];
    this.#offered = [...new Set([...this.#offered, ...added])];
    this.#draw();
    this.#keep();
  }

  #keep() {
    this.#draft.typed = this.#picker.input.value;
    this.#changed();
  }

  // Chips are added and never replaced, so that the one with the focus keeps it.
  #draw() {
    for (const [place, name] of this.#offered.entries()) {
      const chip = this.#chips.children[place] ?? this.#chips.appendChild(this.#chip(name, place));
      chip.ariaPressed = String(this.#draft.on.includes(name));
    }
  }

  #chip(name, place) {
    const title = this.#scheme.entry(name).description;
    const chip = h("button", { type: "button", class: "chip", "aria-label": name, title });
    chip.addEventListener("click", () => this.toggle(place));
    return fill(chip, place < DIGITS && h("kbd", {}, place + 1), h("bdi", {}, name));
  }
}
