// Questions that interrupt, and the toast that says something was done.

import { h } from "./dom.js";
import { field } from "./widgets.js";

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

function ask(title, body, verb) {
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h(
      "form",
      { method: "dialog", class: "stack" },
      h("h2", {}, title),
      body,
      h(
        "div",
        { class: "actions end" },
        h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        h("button", { class: "primary", value: "yes" }, verb),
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
