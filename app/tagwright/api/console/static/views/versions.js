// A model's versions, and what moves its `production` alias.

import { path } from "../api.js";
import { table } from "../controls/table.js";
import { inPageWords } from "../data/options.js";
import { confirm, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { fixed, when, whole } from "../format.js";
import {
  actions,
  aliasBadge,
  badge,
  button,
  card,
  disclosure,
  empty,
  linkButton,
} from "../widgets.js";

export function versionsPanel(context) {
  const { model } = context;
  if (!model.versions.length) return noVersion(model);
  const outlet = h("div");
  const link = ({ version }) => {
    const href = path`#/models/${model.name}/report?version=${version}`;
    return h("a", { class: "name", href }, `v${version}`);
  };
  const promote = ({ version }) => promoteButton(context, version, outlet, "Promote");
  const columns = [
    { title: "Version", cell: link },
    { title: "Notes", kind: "wide", cell: notes },
    { title: "Rows", kind: "number minor", cell: (v) => whole(v.n_rows) },
    { title: "Own micro-F1", kind: "number minor", cell: (v) => fixed(v.metrics?.micro_f1) },
    { title: "Created", kind: "number minor muted", cell: (v) => when(v.created_at) },
    { title: "Action", kind: "number", cell: promote },
  ];
  return card(
    "Versions",
    "Callers get the one in production unless they name another. Each version's figure is from " +
      "its own held-out rows, so use Compare to tell which of two is better.",
    outlet,
    table(columns, model.versions, { limit: 25 }),
    actions(
      model.rollback_to != null && rollBackButton(context, outlet),
      linkButton("Train on another file", path`#/train?model=${model.name}`),
    ),
  );
}

export function noVersion({ name }) {
  const overview = linkButton("See what it needs", path`#/models/${name}`, "primary");
  return empty("No version yet", "This model has not been trained.", overview);
}

/** A model's versions, for a `select`. */
export function versionChoices({ versions }) {
  return versions.map(({ version, aliases }) => [
    version,
    [`Version ${version}`, ...aliases].join(" · "),
  ]);
}

function rollBackButton(context, outlet) {
  const { name, rollback_to: to } = context.model;
  const rollBack = async () => {
    const text = `Callers of ${name} get version ${to} at once. Retrainings are then held until you promote a version or take back a change.`;
    if (!(await confirm(`Roll back to version ${to}?`, text, "Roll back"))) return;
    // With `to`, the service refuses if someone has moved production since this page was drawn.
    announce(context, await context.api.post(path`models/${name}/rollback?to=${to}`));
  };
  return button(`Roll back to v${to}`, outlet, rollBack, { id: "rollback" });
}

/** Nothing for the version that is in production already. */
export function promoteButton(context, version, outlet, text) {
  const { api, model } = context;
  const name = `Promote v${version}`;
  const promote = async () => {
    const effect = `Callers of ${model.name} get version ${version} at once. You can roll this back.`;
    if (!(await confirm(`Promote version ${version}?`, effect, "Promote"))) return;
    announce(context, await api.put(path`models/${model.name}/aliases/production`, { version }));
  };
  return (
    model.aliases.production !== version &&
    button(text ?? name, outlet, promote, { class: "small", "aria-label": name })
  );
}

export function deleteVersionButton({ api, model, refresh }, version, outlet) {
  const remove = async () => {
    const text = "That cannot be undone. The model keeps its rows.";
    if (!(await confirm(`Delete version ${version}?`, text, "Delete"))) return;
    await api.delete(path`models/${model.name}/versions/${version}`);
    toast(`Version ${version} was deleted.`);
    refresh();
  };
  return button(`Delete v${version}`, outlet, remove, { class: "small" });
}

function announce({ refresh }, model) {
  toast(`Version ${model.aliases.production} is in production.`);
  refresh();
}

function notes({ aliases, description, held }) {
  return [
    h(
      "div",
      { class: "chips" },
      aliases.map((alias) => aliasBadge(alias)),
      held && badge("held", "busy"),
      description && h("bdi", {}, description),
    ),
    held && disclosure("Why it was held", inPageWords(held)),
  ];
}
