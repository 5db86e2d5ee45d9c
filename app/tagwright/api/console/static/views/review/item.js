// One row whose labels a person checks, and may change.

import { labelPicker } from "../../controls/label-picker.js";
import { fill, h } from "../../dom.js";

export class Item {
  /** Whether the person has vouched for its labels since they were last sent. */
  isChecked = false;
  #wasSent = false;
  #choices;
  #chips = h("div", { class: "chips" });
  #confirm = h("button", { class: "small confirm", onclick: () => this.check(!this.isChecked) });
  #picker;

  /**
   * `choices` is a list of {name, on, note, isDoubtful}, `labels` are those that can be added, and
   * `subject` is whatever the sender needs to name the row.
   */
  constructor({ name, badges, content, choices, labels, subject }) {
    this.subject = subject;
    this.#choices = choices;
    this.#picker = labelPicker(
      labels,
      (label) => this.#add(label),
      () => this.element.focus(),
    );
    this.element = h(
      "li",
      { class: "item", tabindex: 0, "aria-label": name },
      h("div", { class: "chips" }, h("small", {}, h("bdi", {}, name)), badges),
      content,
      h(
        "div",
        { class: "choices" },
        this.#chips,
        h("div", { class: "rest" }, this.#picker.element, this.#confirm),
      ),
    );
    this.#drawChips();
    this.#drawState();
  }

  /** The labels that are on, or with false those that are off. */
  labels(on = true) {
    return this.#choices.filter((choice) => choice.on === on).map(({ name }) => name);
  }

  /** Switch the label at a place, from 0. A change counts as a check. */
  toggle(place) {
    const choice = this.#choices[place];
    if (!choice) return;
    choice.on = !choice.on;
    this.#chips.children[place].ariaPressed = String(choice.on);
    this.check(true);
  }

  startAdding() {
    this.#picker.input.focus();
  }

  check(isChecked) {
    this.isChecked = isChecked;
    this.#drawState();
    this.element.dispatchEvent(new Event("check", { bubbles: true }));
  }

  markSent() {
    this.#wasSent = true;
    this.check(false);
  }

  #add(name) {
    const known = this.#choices.find((choice) => choice.name === name);
    if (known) known.on = true;
    else this.#choices.push({ name, on: true });
    this.#drawChips();
    this.check(true);
    this.element.focus();
  }

  #drawChips() {
    const chip = ({ name, on, note, isDoubtful }, place) =>
      h(
        "button",
        {
          class: isDoubtful ? "chip doubtful" : "chip",
          "aria-label": name,
          "aria-pressed": String(on),
          onclick: () => this.toggle(place),
        },
        place < 9 && h("kbd", {}, place + 1),
        h("bdi", {}, name),
        note && h("small", {}, note),
      );
    fill(this.#chips, this.#choices.map(chip));
  }

  #drawState() {
    let text = this.#wasSent ? "Sent" : "Confirm";
    if (this.isChecked) text = "Checked";
    this.#confirm.textContent = text;
    this.#confirm.ariaPressed = String(this.isChecked);
    this.element.classList.toggle("done", this.isChecked || this.#wasSent);
  }
}
