// Rows to be checked one after another by keyboard, and sent together as feedback.

import { path } from "../../api.js";
import { fill, h } from "../../dom.js";
import { count } from "../../format.js";
import { actions, attempt, notice, stack } from "../../widgets.js";

const KEYS = [
  ["↑ ↓", "move"],
  ["1–9", "switch a label"],
  ["A", "add one"],
  ["Enter", "confirm and go on"],
  ["Ctrl + Enter", "send"],
];

export class Queue {
  #items;
  #tally = h("span", { role: "status" });
  #send;

  /**
   * `groups` is a list of {title, about, items}. `body(items)` gives the feedback on those that
   * were checked.
   */
  constructor(api, model, groups, body) {
    const shown = groups.filter(({ items }) => items.length);
    this.#items = shown.flatMap(({ items }) => items);
    const outlet = h("div");
    const onclick = attempt(outlet, async () => {
      const items = this.unsent;
      if (!items.length) throw new Error("Confirm or correct a row first.");
      const receipt = await this.#post(api, path`models/${model}/feedback`, items, body);
      fill(outlet, thanks(model, receipt));
    });
    this.#send = h("button", { class: "primary", onclick }, "Send as feedback");
    const keys = KEYS.map(([key, effect]) => h("li", {}, h("kbd", {}, key), effect));
    const bar = h(
      "div",
      { class: "card send" },
      outlet,
      h(
        "div",
        { class: "actions apart" },
        h("ul", { class: "legend keys" }, keys),
        actions(this.#tally, this.#send),
      ),
    );
    this.element = stack(shown.map(section), bar);
    this.element.addEventListener("keydown", (event) => this.#press(event));
    // A browser leaves a row where it is if any of it is on screen, even under the bar.
    this.element.addEventListener("focusin", ({ target }) => {
      if (target.matches(".item:focus-visible")) target.scrollIntoView({ block: "nearest" });
    });
    this.element.addEventListener("check", () => {
      fill(outlet); // What was said of the last sending would go on covering the rows.
      this.#count();
    });
    this.#count();
  }

  get unsent() {
    return this.#items.filter((item) => item.isChecked);
  }

  focus() {
    this.#items[0]?.element.focus();
  }

  async #post(api, address, items, body) {
    const sent = items.map((item) => JSON.stringify(item.labels()));
    const receipt = await api.post(address, body(items));
    // A row that was changed while the request was on its way is still to be sent.
    for (const [place, item] of items.entries()) {
      if (JSON.stringify(item.labels()) === sent[place]) item.markSent();
    }
    return receipt;
  }

  #count() {
    this.#tally.textContent = `${count(this.unsent.length, "row")} to send`;
    if (this.unsent.length) addEventListener("beforeunload", this);
    else removeEventListener("beforeunload", this);
  }

  /** For `beforeunload`: the browser asks before it drops work that was not sent. */
  handleEvent(event) {
    event.preventDefault();
  }

  /** Call when another queue takes its place. */
  discard() {
    removeEventListener("beforeunload", this);
  }

  #press(event) {
    const { key, target } = event;
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      this.#send.click();
      return;
    }
    const place = this.#items.findIndex(({ element }) => element.contains(target));
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || target.matches("input");
    if (place < 0 || isTaken) return;
    const item = this.#items[place];
    const next = this.#items[place + 1]?.element ?? this.#send;
    if (key === "ArrowDown") next.focus();
    else if (key === "ArrowUp") this.#items[place - 1]?.element.focus();
    else if (/^[1-9]$/.test(key)) item.toggle(key - 1);
    else if (key.toLowerCase() === "a") item.startAdding();
    else if (key === "Enter" && target === item.element) {
      item.check(true);
      next.focus();
    } else return;
    event.preventDefault();
  }
}

function section({ title, about, items }) {
  return h(
    "section",
    { class: "card queue", "aria-label": title },
    h("header", {}, h("h2", {}, `${title} (${items.length})`), h("p", {}, about)),
    h(
      "ul",
      {},
      items.map(({ element }) => element),
    ),
  );
}

function thanks(model, receipt) {
  const { stored, total, new_labels } = receipt;
  const added = new_labels.length ? ` New to it: ${new_labels.join(", ")}.` : "";
  const text = `The model has ${count(total, "correction")}, and learns from them when it is retrained.${added} `;
  const retrain = h("a", { href: path`#/models/${model}/retrain` }, "Go to Retrain");
  return notice("good", `Sent ${count(stored, "row")}.`, h("p", {}, text, retrain));
}
