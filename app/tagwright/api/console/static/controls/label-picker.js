// A box that finds one label among any number, or takes a new one.

import { randomId } from "../api.js";
import { fill, h } from "../dom.js";
import { matching } from "./table.js";

const MOST_OFFERED = 6;

/** `pick(name)` is called with the choice, and `leave()` on Escape. Returns {element, input}. */
export function labelPicker(labels, pick, leave) {
  const id = `labels-${randomId()}`;
  const list = h("ul", { id, role: "listbox", "aria-label": "Labels", hidden: true });
  const input = h("input", {
    class: "small",
    role: "combobox",
    placeholder: "Add a label",
    autocomplete: "off",
    autocapitalize: "off",
    "aria-label": "Add a label",
    "aria-controls": id,
    "aria-expanded": "false",
  });
  let offers = [];
  let active = 0;

  function draw() {
    const option = ({ name, isNew }, place) => {
      // Before the box loses the focus, which closes the list.
      const onmousedown = (event) => {
        event.preventDefault();
        choose(name);
      };
      const state = { id: `${id}-${place}`, "aria-selected": String(place === active) };
      const note = isNew && h("small", {}, " (a new label)");
      return h("li", { role: "option", ...state, onmousedown }, h("bdi", {}, name), note);
    };
    fill(list, offers.map(option));
    list.hidden = !offers.length;
    input.ariaExpanded = String(offers.length > 0);
    input.setAttribute("aria-activedescendant", offers.length ? `${id}-${active}` : "");
  }

  function offer(text) {
    input.value = text;
    offers = offersFor(labels, text.trim());
    active = 0;
    draw();
  }

  function choose(name) {
    offer("");
    pick(name);
  }

  input.addEventListener("input", ({ isComposing }) => isComposing || offer(input.value));
  input.addEventListener("compositionend", () => offer(input.value));
  input.addEventListener("blur", () => offer(""));
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") leave();
    else if (event.key === "Enter" && offers.length) choose(offers[active].name);
    else if (step && offers.length) {
      active = (active + step + offers.length) % offers.length;
      draw();
    } else return;
    event.preventDefault();
  });
  return { element: h("div", { class: "picker" }, input, list), input };
}

function offersFor(labels, typed) {
  if (!typed) return [];
  const found = matching(labels, String, typed).slice(0, MOST_OFFERED);
  const offers = found.map((name) => ({ name }));
  if (found[0]?.toLowerCase() !== typed.toLowerCase()) offers.push({ name: typed, isNew: true });
  return offers;
}
