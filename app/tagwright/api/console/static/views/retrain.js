// One button that trains production again with the corrections, and what came of the last time.

import { path } from "../api.js";
import { Source } from "../data/source.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import {
  actions,
  attempt,
  card,
  disclosure,
  empty,
  linkButton,
  muted,
  notice,
} from "../widgets.js";
import { feedbackCard } from "./feedback.js";
import { followJob, isActive } from "./job.js";
import { verdictCard } from "./verdict.js";

const FEEDBACK_SHOWN = 200;
const JOBS_SEARCHED = 10;

export async function retrainPanel(context) {
  const { api, signal, drafts, model } = context;
  if (!model.aliases.production) {
    const versions = linkButton("See the versions", path`#/models/${model.name}/versions`);
    return empty(
      "Nothing is in production",
      "Retraining starts from the version in production.",
      versions,
    );
  }
  const [live, feedback, { jobs }] = await Promise.all([
    api.get(path`models/${model.name}/versions/production`, { signal }),
    api.get(path`models/${model.name}/feedback?limit=${FEEDBACK_SHOWN}`, { signal }),
    api.get(path`jobs?model=${model.name}&limit=${JOBS_SEARCHED}`, { signal }),
  ]);
  const source = drafts.of(["retrain", model.name], () => new Source(api, { compact: true }));
  await source.enter(signal);
  const trainings = jobs.filter(({ kind }) => kind === "train");
  const judged = trainings.find((job) => job.comparison?.against != null);
  return [
    trainings.filter(isActive).slice(0, 1).map(underWay),
    retrainCard(context, live, feedback.total, source),
    judged && verdictCard(judged, "The last verdict"),
    feedbackCard(context, live, feedback),
  ];
}

function underWay({ id }) {
  const watch = h("p", {}, h("a", { href: path`#/jobs/${id}` }, "Watch it"));
  return notice("plain", "This model is being trained now.", watch);
}

function retrainCard(context, live, nFeedback, source) {
  const outlet = h("div");
  const submit = (body) => context.api.submit(path`models/${live.model}/retrain`, body);
  const onsubmit = attempt(outlet, async () => {
    const queued = source.isChosen ? source.use((id) => submit({ datasets: [id] })) : submit({});
    const job = await queued;
    // The new version keeps the file's rows, so the next retraining would add them a second time.
    source.reset();
    followJob(context, job);
  });
  const isKept = live.data?.kept;
  const extra = disclosure(
    "Add a file of labelled rows",
    source.element,
    actions(source.clearButton()),
  );
  extra.open = source.isChosen || !isKept;
  // A file may be dropped anywhere on the page, and must then be seen.
  addEventListener("drop", () => (extra.open = true), { signal: context.signal });
  const learnt = live.data?.n_feedback;
  const rows = isKept ? "its rows" : "the file that you add";
  return card(
    "Retrain",
    `Trains a new version with version ${live.version}'s settings, on ${rows} and ` +
      `${count(nFeedback, "correction")}. It goes into production only if it proves better.`,
    learnt > 0 &&
      muted(`Version ${live.version} was itself trained with ${count(learnt, "correction")}.`),
    !isKept &&
      notice("warning", `Version ${live.version} did not keep its rows, so add them here.`),
    extra,
    h(
      "form",
      { class: "stack", onsubmit },
      outlet,
      actions(h("button", { class: "primary" }, "Retrain")),
    ),
  );
}
