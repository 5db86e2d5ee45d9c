// A model's versions, and the moves of its `production` alias.

import { path } from "../api.js";
import { table } from "../controls/table.js";
import { confirm, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { ALGORITHMS, fixed, when, whole } from "../format.js";
import { actions, aliasBadge, attempt, card } from "../widgets.js";

export function versionsPanel(context) {
  const { api, model } = context;
  const outlet = h("div");
  const rollBack = attempt(outlet, async () => {
    // Asked afresh, since someone else may have moved production while this page was open.
    const now = await api.get(path`models/${model.name}`);
    const [from, to] = [now.aliases.production, now.rollback_to];
    if (to == null) throw new Error("Production has no earlier version to return to.");
    const text = `Callers of ${model.name} get version ${to} at once, in place of version ${from}.`;
    if (!(await confirm(`Roll back to version ${to}?`, text, "Roll back"))) return;
    announce(context, await api.post(path`models/${model.name}/rollback`));
  });
  const link = ({ version }) => {
    const href = path`#/models/${model.name}/report?version=${version}`;
    return h("a", { class: "name", href }, `v${version}`);
  };
  const columns = [
    { title: "Version", cell: link },
    { title: "Notes", kind: "wide", cell: notes },
    { title: "Algorithm", kind: "minor", cell: (v) => ALGORITHMS[v.algorithm] },
    { title: "Rows", kind: "number minor", cell: (v) => whole(v.n_rows) },
    { title: "Micro-F1", kind: "number", cell: (v) => fixed(v.metrics?.micro_f1) },
    { title: "Created", kind: "number minor muted", cell: (v) => when(v.created_at) },
    {
      title: "Action",
      kind: "number",
      cell: (v) => promoteButton(context, v.version, outlet, "Promote"),
    },
  ];
  return card(
    "Versions",
    "A version never changes. Callers get the one in production unless they name another.",
    outlet,
    table(columns, model.versions, { limit: 25 }),
    model.rollback_to != null &&
      actions(
        h("button", { id: "rollback", onclick: rollBack }, `Roll back to v${model.rollback_to}`),
      ),
  );
}

/** A model's versions, for a `select`. */
export function versionChoices({ versions }) {
  return versions.map(({ version, aliases }) => [
    version,
    [`Version ${version}`, ...aliases].join(" · "),
  ]);
}

/** Nothing for the version that is in production already. */
export function promoteButton(context, version, outlet, text) {
  const { api, model } = context;
  const name = `Promote v${version}`;
  const promote = attempt(outlet, async () => {
    const effect = `Callers of ${model.name} get version ${version} at once. You can roll this back.`;
    if (!(await confirm(`Promote version ${version}?`, effect, "Promote"))) return;
    const alias = path`models/${model.name}/aliases/production`;
    announce(context, await api.request("PUT", alias, { version }));
  });
  return (
    model.aliases.production !== version &&
    h("button", { class: "small", "aria-label": name, onclick: promote }, text ?? name)
  );
}

function announce({ refresh }, model) {
  toast(`Version ${model.aliases.production} is in production.`);
  refresh();
}

function notes({ aliases, description }) {
  const badges = aliases.map((alias) => aliasBadge(alias));
  return h("div", { class: "chips" }, badges, description && h("bdi", {}, description));
}
