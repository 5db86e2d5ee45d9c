// One model: its heading, the choice of version, and the tabs.

import { path } from "../api.js";
import { h } from "../dom.js";
import { ALGORITHMS, count } from "../format.js";
import { heading, linkButton, select, warnings } from "../widgets.js";
import { comparePanel } from "./compare.js";
import { detailsPanel } from "./details.js";
import { reportPanel } from "./report.js";
import { tryPanel } from "./try.js";
import { versionsPanel } from "./versions.js";

const TABS = {
  try: ["Try", tryPanel],
  report: ["Report", reportPanel],
  versions: ["Versions", versionsPanel],
  compare: ["Compare", comparePanel],
  details: ["Details", detailsPanel],
};

export async function modelView(context, name, tab = "try") {
  const { api, signal, query } = context;
  const model = await api.get(path`models/${name}`, { signal });
  model.versions.sort((a, b) => b.version - a.version);
  const version = query.get("version") ?? model.aliases.production ?? model.latest;
  const info = await api.get(path`models/${name}/versions/${version}`, { signal });

  const pinned = query.has("version") ? `?version=${info.version}` : "";
  const tabLink = ([key, [title]]) => {
    const href = path`#/models/${name}/${key}` + pinned;
    return h("a", { id: `tab-${key}`, href, "aria-current": key === tab && "page" }, title);
  };
  const choose = ({ target }) => {
    location.hash = path`#/models/${name}/${tab}?version=${target.value}`;
  };
  const choices = model.versions.map((summary) => [
    summary.version,
    [`Version ${summary.version}`, ...summary.aliases].join(" · "),
  ]);
  const [, panel] = TABS[tab];
  return [
    heading(
      name,
      summary(info),
      select({ id: "version", "aria-label": "Version", onchange: choose }, choices, info.version),
      linkButton("New version", path`#/train?model=${name}`),
    ),
    h("nav", { class: "tabs", "aria-label": "Model" }, Object.entries(TABS).map(tabLink)),
    warnings(Object.entries(model.load_errors).map(([v, why]) => `Version ${v}: ${why}`)),
    await panel({ ...context, model, info }),
  ];
}

function summary(info) {
  const sizes = [count(info.labels.length, "label"), `trained on ${count(info.n_rows, "row")}`];
  return [ALGORITHMS[info.algorithm], ...sizes].join(" · ");
}
