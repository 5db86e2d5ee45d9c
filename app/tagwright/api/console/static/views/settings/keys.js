// The keys that reach a model, or with no model all of them.

import { path } from "../../api.js";
import { table } from "../../controls/table.js";
import { ask, confirm, toast } from "../../dialogs.js";
import { h } from "../../dom.js";
import { when } from "../../format.js";
import { actions, badge, button, card, field, muted, notice, select } from "../../widgets.js";

const ROLES = [
  ["review", "Review: works the queue"],
  ["predict", "Predict: gets tags"],
  ["feedback", "Feedback: gets tags and corrects them"],
  ["admin", "Admin: does everything"],
];

export async function keysCard(context) {
  const { api, signal, model } = context;
  const all = await api.all("keys", { signal });
  const keys = all.filter(({ models }) => !model || !models || models.includes(model.name));
  const outlet = h("div");
  const columns = [
    { title: "Key", kind: "wide", cell: described },
    { title: "Action", kind: "number", cell: (key) => deleteButton(context, key, outlet) },
  ];
  return card(
    "Keys",
    "Give each person and each system its own, so that the events say who did what.",
    outlet,
    keys.length ? table(columns, keys, { limit: 10 }) : muted("None has been made yet."),
    actions(button("Make a key", outlet, () => makeKey(context), { id: "make-key" })),
  );
}

function described({ name, role, models, expires_at }) {
  const until = expires_at ? ` · until ${when(expires_at)}` : "";
  return [
    h("div", { class: "chips" }, h("bdi", { class: "strong" }, name), badge(role)),
    h("small", {}, (models?.join(", ") ?? "Every model") + until),
  ];
}

async function makeKey({ api, caller, model, refresh }) {
  // The first key closes an open service, so it must be one that can make the others.
  const isFirst = !api.key;
  const scope = model?.name ?? caller.models?.join(", ");
  const rights = [
    field("Role", select({ name: "role" }, ROLES)),
    field("Models", h("input", { name: "models", value: scope }), "With commas. Empty for all."),
    field("Last day", h("input", { name: "expires", type: "date" }), "Empty for no end."),
  ];
  const first = "Once there is a key, every caller needs one. So this is an admin key, for you.";
  const body = [
    field("Whose is it?", h("input", { name: "name", required: true, maxlength: 100 })),
    isFirst ? notice("warning", "The service is open to all now.", first) : rights,
  ];
  let made = null;
  await ask("Make a key", body, "Make it", async ({ name, role = "admin", models, expires }) => {
    const names = models?.split(/[\s,]+/).filter(Boolean);
    const expires_at = expires ? new Date(`${expires}T23:59:59`) : undefined;
    made = await api.post("keys", { name, role, models: names?.length ? names : null, expires_at });
  });
  if (!made) return;
  if (isFirst) api.key = made.key;
  const onfocus = ({ target }) => target.select();
  const shown = h("input", { class: "code", readonly: true, value: made.key, onfocus });
  const hint = "Copy it now. It is shown this once, and the service cannot recover it.";
  const reveal = field("New key", shown, hint);
  await ask(`The key of ${made.name}`, reveal, "I have copied it", null, { canCancel: false });
  refresh();
}

function deleteButton({ api, refresh }, { id, name }, outlet) {
  const remove = async () => {
    const text = "Whoever uses it is refused within two seconds. Their work stays.";
    if (!(await confirm(`Delete the key of ${name}?`, text, "Delete"))) return;
    await api.delete(path`keys/${id}`);
    toast("The key was deleted.");
    refresh();
  };
  return button("Delete", outlet, remove, { class: "small", "aria-label": `Delete ${name}` });
}
