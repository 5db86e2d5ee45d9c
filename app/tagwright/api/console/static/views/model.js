// One model: its heading, its tabs, and the choice of version for those that are about one.

import { ApiError, path } from "../api.js";
import { h } from "../dom.js";
import { ALGORITHMS, count } from "../format.js";
import {
  actions,
  apart,
  failure,
  heading,
  muted,
  navigation,
  select,
  warnings,
} from "../widgets.js";
import { overviewPanel } from "./overview/overview.js";
import { reviewPanel } from "./review/review.js";
import { addRowsPanel } from "./rows/add.js";
import { changesPanel } from "./rows/changes.js";
import { rowsPanel } from "./rows/rows.js";
import { settingsPanel } from "./settings/settings.js";
import { tagsPanel } from "./tags/tags.js";
import { tryPanel } from "./try/try.js";
import { comparePanel } from "./version/compare.js";
import { detailsPanel } from "./version/details.js";
import { evaluatePanel } from "./version/evaluate.js";
import { precisionPanel } from "./version/precision.js";
import { reportPanel } from "./version/report.js";
import { suspectsPanel } from "./version/suspects.js";
import { trafficPanel } from "./version/traffic.js";
import { noVersion, versionChoices, versionsPanel } from "./versions.js";

// Each tab's pages, as [address, title, panel]. The tab opens at the first.
const TABS = {
  Overview: [["overview", "Overview", overviewPanel]],
  Review: [["review", "Review", reviewPanel]],
  Try: [["try", "Try", ofVersion(tryPanel)]],
  Rows: [
    ["rows", "Search", rowsPanel],
    ["changes", "Changes", changesPanel],
    ["add", "Add rows", addRowsPanel],
  ],
  Tags: [["tags", "Tags", tagsPanel]],
  Versions: [
    ["versions", "All", versionsPanel],
    ["report", "Report", ofVersion(reportPanel)],
    ["precision", "Precision", ofVersion(precisionPanel)],
    ["traffic", "Traffic", ofVersion(trafficPanel)],
    ["suspects", "Suspects", ofVersion(suspectsPanel)],
    ["compare", "Compare", ofVersion(comparePanel)],
    ["evaluate", "Evaluate", ofVersion(evaluatePanel)],
    ["details", "Details", ofVersion(detailsPanel)],
  ],
  Settings: [["settings", "Settings", settingsPanel]],
};

export async function modelView(context, name, page = "overview") {
  const { api, signal, query, caller } = context;
  const isReviewer = caller.role === "review";
  if (isReviewer) page = "review";
  const pages = Object.values(TABS).find((own) => own.some(([address]) => address === page));
  if (!pages) throw new ApiError("A model has no such page.", 404);
  const model = await api.get(path`models/${name}`, { signal });
  model.versions.sort((a, b) => b.version - a.version);

  const href = (address) => path`#/models/${name}/${address}`;
  const tab = ([title, own]) => [title, href(own[0][0]), own === pages];
  // A chosen version holds within its tab alone, so that Try goes back to production.
  const pinned = query.has("version") ? path`?version=${query.get("version")}` : "";
  const link = ([address, title]) => [title, href(address) + pinned, address === page];
  const [, , panel] = pages.find(([address]) => address === page);
  return [
    heading(name, summary(model)),
    !isReviewer && navigation("tabs", "Model", Object.entries(TABS).map(tab)),
    pages.length > 1 && navigation("switch", "Pages of this tab", pages.map(link)),
    warnings(Object.entries(model.load_errors).map(([v, why]) => `Version ${v}: ${why}`)),
    await showPanel(panel, { ...context, model, page }),
  ];
}

/** Gives a panel the `info` of the version that the address names, or else of production. */
function ofVersion(panel) {
  return async (context) => {
    const { api, signal, query, model, page } = context;
    if (!model.versions.length) return noVersion(model);
    const live = model.aliases.production;
    const version = query.get("version") ?? live ?? model.latest;
    const info = await api.get(path`models/${model.name}/versions/${version}`, { signal });
    const followsProduction = live != null && !query.has("version");
    const onchange = ({ target: { value } }) => {
      location.hash = path`#/models/${model.name}/${page}` + (value && `?version=${value}`);
    };
    const choices = versionChoices(model);
    if (live) choices.unshift(["", `Production (version ${live})`]);
    const attributes = { id: "version", "aria-label": "Version", onchange };
    const list = select(attributes, choices, followsProduction ? "" : info.version);
    const tuned = info.fine_tune ? " with a fine-tuned encoder" : "";
    const made = `${ALGORITHMS[info.algorithm]}${tuned} · trained on ${count(info.n_rows, "row")}`;
    return [apart(list, muted(made)), await panel({ ...context, info, followsProduction })];
  };
}

// A tab that the service refuses, as it does for want of a key, leaves the others within reach.
async function showPanel(panel, context) {
  try {
    return await panel(context);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return [failure(error), actions(h("button", { onclick: context.refresh }, "Try again"))];
  }
}

function summary({ versions, aliases }) {
  const live = versions.find(({ version }) => version === aliases.production);
  if (!live) return "No version is in production.";
  return [
    `Version ${live.version} is in production, with ${count(live.n_labels, "tag")}.`,
    live.description && h("bdi", { class: "block note" }, live.description),
  ];
}
