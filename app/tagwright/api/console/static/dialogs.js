// Questions that interrupt, and the toast that says something was done.

import { h } from "./dom.js";
import { attempt, field } from "./widgets.js";

const KEY_REASONS = {
  missing: "This service asks for a key. It is kept in this tab until you close it.",
  unknown: "The service does not know that key. Check it and try again.",
  role: "That key does not allow this. Enter one with more rights, such as an admin key.",
};
const TOAST_MILLISECONDS = 4000;

export async function askForKey(reason) {
  // A header can carry only these characters.
  const input = h("input", { type: "password", required: true, pattern: "[ -~]+" });
  const body = [h("p", {}, KEY_REASONS[reason]), field("Key", input)];
  return (await ask("Enter a key", body, "Continue")) ? input.value.trim() : null;
}

export function confirm(title, text, verb) {
  return ask(title, h("p", {}, text), verb);
}

export function toast(text) {
  const message = h("p", {}, text);
  document.getElementById("toast").replaceChildren(message);
  setTimeout(() => message.remove(), TOAST_MILLISECONDS);
}

/**
 * Resolves to whether the person went ahead. With `action(values)`, which gets the named controls'
 * values, the dialog stays open with all that was typed if that fails or returns false.
 */
export function ask(title, body, verb, action, { canCancel = true } = {}) {
  const outlet = h("div");
  const onsubmit = attempt(outlet, async ({ target }) => {
    if ((await action?.(Object.fromEntries(new FormData(target)))) !== false) dialog.close("yes");
  });
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h(
      "form",
      { class: "stack", onsubmit },
      h("h2", {}, title),
      body,
      outlet,
      h(
        "div",
        { class: "actions end" },
        canCancel && h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        h("button", { class: "primary" }, verb),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
