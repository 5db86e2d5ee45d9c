// One model: its heading, the choice of version, and the tabs.

import { ApiError, path } from "../api.js";
import { h } from "../dom.js";
import { ALGORITHMS, count } from "../format.js";
import { actions, failure, heading, linkButton, select, warnings } from "../widgets.js";
import { comparePanel } from "./compare.js";
import { detailsPanel } from "./details.js";
import { evaluatePanel } from "./evaluate.js";
import { precisionPanel } from "./precision.js";
import { reportPanel } from "./report.js";
import { retrainPanel } from "./retrain.js";
import { reviewPanel } from "./review/review.js";
import { trafficPanel } from "./traffic.js";
import { tryPanel } from "./try/try.js";
import { versionChoices, versionsPanel } from "./versions.js";

// The first five are the daily work, and the rest are for judging a version.
const TABS = {
  try: ["Try", tryPanel],
  review: ["Review", reviewPanel],
  retrain: ["Retrain", retrainPanel],
  precision: ["Precision", precisionPanel],
  traffic: ["Traffic", trafficPanel],
  report: ["Report", reportPanel],
  evaluate: ["Evaluate", evaluatePanel],
  compare: ["Compare", comparePanel],
  versions: ["Versions", versionsPanel],
  details: ["Details", detailsPanel],
};

export async function modelView(context, name, tab = "try") {
  const { api, signal, query } = context;
  if (!Object.hasOwn(TABS, tab)) throw new ApiError("A model has no such tab.", 404);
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
  const choices = versionChoices(model);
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
    await showPanel(panel, { ...context, model, info }),
  ];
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

function summary(info) {
  const sizes = [count(info.labels.length, "label"), `trained on ${count(info.n_rows, "row")}`];
  return [ALGORITHMS[info.algorithm], ...sizes].join(" · ");
}
