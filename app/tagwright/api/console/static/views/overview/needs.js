// What a model needs of a person now, each with the button that does it.

import { path } from "../../api.js";
import { inPageWords } from "../../data/options.js";
import { h } from "../../dom.js";
import { count } from "../../format.js";
import { actions, button, card, linkButton, muted, notice } from "../../widgets.js";
import { heldNotice, heldVersions } from "../held.js";
import { followJob, isActive, recentJobs, underWay } from "../job.js";
import { Session } from "../review/session.js";
import { erasureNotice } from "../rows/erasure.js";

const MOST_HELD = 3;

export async function needsCard(context, { waiting }) {
  const { api, signal, model, caller } = context;
  const [jobs, traffic] = await Promise.all([
    recentJobs(context, model.name),
    model.aliases.production && api.find(path`models/${model.name}/traffic`, { signal }),
  ]);
  const trainings = jobs.filter(({ kind }) => kind === "train");
  const running = trainings.filter(isActive);
  const madeBy = ({ version }) => trainings.find((job) => job.version === version);
  const link = (text, page, kind = "") =>
    actions(linkButton(text, path`#/models/${model.name}/${page}`, `small ${kind}`));
  const held = heldVersions(model);
  // The service leaves out the rows that this person has been handed and has not judged yet.
  const nToReview = waiting + new Session(context).nHeld;
  const needs = [
    await Promise.all(held.slice(0, MOST_HELD).map((own) => heldNotice(context, own, madeBy(own)))),
    held.length > MOST_HELD &&
      notice("plain", "Earlier versions were held too.", link("See them", "versions")),
    trainings[0]?.status === "failed" && failed(trainings[0]),
    erasureNotice(context),
    nToReview > 0 &&
      notice(
        "plain",
        `${count(nToReview, "row")} to review.`,
        link("Review now", "review", "primary"),
      ),
    traffic?.drift &&
      notice(
        "warning",
        "The rows that it gets have changed since it was trained.",
        h("p", {}, traffic.reasons[0]),
        link("See the traffic", "traffic"),
      ),
    !model.aliases.production &&
      model.versions.length > 0 &&
      notice(
        "warning",
        "Callers get no tags until you promote a version.",
        link("Choose one", "versions"),
      ),
    running.map((job) => underWay(context, job)),
  ];
  return card(
    "What needs me now?",
    null,
    needs.flat().some(Boolean) ? needs : model.versions.length > 0 && muted("Nothing is waiting."),
    caller.may("admin") && !running.length && retraining(context),
  );
}

function failed({ id, error }) {
  return notice(
    "error",
    "The last training failed.",
    h("p", {}, inPageWords(error.detail)),
    actions(linkButton("See the job", path`#/jobs/${id}`, "small")),
  );
}

function retraining(context) {
  const { versions, aliases, rows_changed, rolled_back } = context.model;
  const outlet = h("div");
  let text = "It has no version yet. Give it tags and rows, and then train it.";
  if (versions.length) {
    text = "A retraining learns from all its rows, and goes live unless it is clearly worse.";
  }
  if (rolled_back) {
    text =
      "After a rollback, a retraining is held until you promote a version or take back a change.";
  }
  if (aliases.production && rows_changed > 0) {
    text = `${count(rows_changed, "row")} changed after version ${aliases.production} was trained. ${text}`;
  }
  return [outlet, actions(retrainButton(context, outlet), h("span", { class: "muted" }, text))];
}

export function retrainButton(context, outlet) {
  const { name, versions } = context.model;
  const retrain = async () =>
    followJob(context, await context.api.submit(path`models/${name}/retrain`, {}));
  return button(versions.length ? "Retrain" : "Train it", outlet, retrain);
}
