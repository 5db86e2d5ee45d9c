// The queue, one row at a time. Each is saved as it is judged.

import { path } from "../../api.js";
import { TagChoice } from "../../controls/tag-choice.js";
import { wholeRow } from "../../data/inputs.js";
import { Scheme } from "../../data/scheme.js";
import { fill, h } from "../../dom.js";
import { whole } from "../../format.js";
import { persist } from "../../poll.js";
import { actions, apart, empty, failure, linkButton, stack } from "../../widgets.js";
import { reasonsFor } from "./reasons.js";
import { Session } from "./session.js";

const TAG_KEYS = [
  ["1–9", "switch a tag"],
  ["A", "add a tag"],
];

export async function reviewPanel(context) {
  const session = new Session(context);
  const [scheme] = await Promise.all([Scheme.load(context), session.refill()]);
  return new Review(context, session, scheme).element;
}

class Review {
  #context;
  #session;
  #scheme;
  #choice;
  #isBusy = false;
  #outlet = h("div");
  #reasons = h("div");
  #tally = h("span", { role: "status", class: "muted" });
  #body = stack();
  #actions = {
    Enter: () => this.#choice && this.#run(() => this.#session.save(this.#choice.read())),
    s: () => this.#session.row && this.#run(() => this.#session.skip()),
    u: () => this.#session.last && this.#run(() => this.#session.undo()),
    w: () => this.#explain(),
    a: () => this.#choice?.startAdding(),
  };

  constructor(context, session, scheme) {
    [this.#context, this.#session, this.#scheme] = [context, session, scheme];
    const attributes = { class: "stack review", tabindex: -1, autofocus: true };
    this.element = h("div", attributes, this.#body, this.#reasons);
    addEventListener("keydown", (event) => this.#press(event), { signal: context.signal });
    this.#draw();
  }

  #draw() {
    const { row, last, tally } = this.#session;
    const saved = `${whole(tally.nSaved)} saved`;
    this.#tally.textContent = row ? `${saved} · ${whole(tally.nLeft)} to go` : saved;
    const undo = last && this.#button(last.change == null ? "Undo skip" : "Undo", "u", "quiet");
    this.#choice = row && this.#newChoice(row);
    fill(this.#body, row ? this.#card(row, undo) : this.#finished(undo));
    fill(this.#reasons);
  }

  #newChoice({ draft }) {
    return new TagChoice(draft, this.#scheme, {
      recent: this.#session.recent,
      changed: () => this.#session.touch(),
      leave: () => this.element.focus({ preventScroll: true }),
    });
  }

  #card({ id, inputs }, undo) {
    const key = ([name, effect]) => h("li", {}, h("kbd", {}, name), effect);
    const canExplain = "production" in this.#context.model.aliases;
    return h(
      "section",
      { class: "card", "aria-label": "Row to review" },
      apart(h("small", {}, h("bdi", {}, id)), this.#tally),
      wholeRow(inputs),
      h("h2", {}, "Which tags apply?"),
      this.#choice.element,
      this.#outlet,
      apart(
        actions(this.#button("Save", "Enter", "primary"), this.#button("Skip", "s")),
        actions(canExplain && this.#button("Why?", "w", "quiet"), undo),
      ),
      h("ul", { class: "legend keys" }, TAG_KEYS.map(key)),
    );
  }

  #finished(undo) {
    const { caller, model } = this.#context;
    const again = h("button", { onclick: () => this.#run(() => {}) }, "Look again");
    const overview = caller.may("admin") && linkButton("Overview", path`#/models/${model.name}`);
    const text =
      "Rows come here from traffic while review is on in the settings, and with each retraining.";
    return [
      empty("Nothing is waiting", text, actions(again, overview)),
      this.#outlet,
      undo && apart(this.#tally, undo),
    ];
  }

  #button(text, key, kind) {
    const name = key.length > 1 ? key : key.toUpperCase();
    const attributes = { class: kind, "aria-label": text, "aria-keyshortcuts": name };
    return h("button", { ...attributes, onclick: this.#actions[key] }, text, h("kbd", {}, name));
  }

  /** One step at a time, and then the next row. A service that is away is waited for. */
  async #run(step) {
    if (this.#isBusy) return;
    this.#setBusy(true);
    const { signal } = this.#context;
    let isDone = false;
    try {
      await persist(signal, this.#outlet, step);
      isDone = true;
      await persist(signal, this.#outlet, () => this.#session.refill());
    } catch (error) {
      fill(this.#outlet, failure(error));
    }
    this.#setBusy(false);
    if (!isDone || signal.aborted) return;
    this.#draw();
    this.element.focus({ preventScroll: true });
    if (this.element.getBoundingClientRect().top < 0) this.element.scrollIntoView();
  }

  #setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.element.classList.toggle("busy", isBusy);
  }

  async #explain() {
    const { row } = this.#session;
    if (!row) return;
    const cards = await reasonsFor(this.#context, row).catch(failure);
    if (row === this.#session.row) fill(this.#reasons, cards).scrollIntoView({ block: "nearest" });
  }

  #press(event) {
    const { key, target } = event;
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.closest("input, select, dialog")) return;
    // Enter saves from a tag too, where a click leaves the focus. Space switches the tag.
    if (key === "Enter" && target.closest("a, summary, button:not(.chip)")) return;
    const action = /^[1-9]$/.test(key)
      ? () => this.#choice?.toggle(key - 1)
      : this.#actions[key.length > 1 ? key : key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    // A key that is held down would judge rows that nobody has read.
    if (!event.repeat && !this.#isBusy) action();
  }
}
