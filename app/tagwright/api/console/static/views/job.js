// One job, as it runs and once it has ended.

import { path } from "../api.js";
import { inPageWords } from "../data/options.js";
import { confirm, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { count, duration, percent, sentence, when } from "../format.js";
import { poll } from "../poll.js";
import {
  actions,
  apart,
  attempt,
  card,
  empty,
  failure,
  heading,
  linkButton,
  notice,
  warnings,
} from "../widgets.js";
import { heldNotice, heldReason, heldVersions } from "./held.js";
import { verdictCard } from "./verdict.js";
import { headlines, reportSections } from "./version/report.js";

export const KINDS = { train: "Training", evaluate: "Evaluation" };

const RECENT = 50;

export const isActive = (job) => job.status === "queued" || job.status === "running";

/** Of one model or of all, the latest first. A key that may not see jobs gets none. */
export async function recentJobs({ api, signal, caller }, model) {
  if (!caller.may("admin")) return [];
  const scope = model ? path`&model=${model}` : "";
  return (await api.get(`jobs?limit=${RECENT}&labels=false${scope}`, { signal })).jobs;
}

/** A job's progress, on a page that is drawn again when the job ends. */
export function underWay(context, job) {
  const meter = h("progress", { max: 1, "aria-label": `Progress of ${job.model}` });
  const [stage, trouble] = [h("a", { href: path`#/jobs/${job.id}` }), h("div")];
  const update = (now) => {
    if (!isActive(now)) return void context.refresh();
    [stage.textContent, meter.value] = [stageOf(now), now.progress.fraction];
    return true;
  };
  update(job);
  poll(context, path`jobs/${job.id}?labels=false`, update, trouble);
  const title = h("b", {}, `${KINDS[job.kind]} of ${job.model}`);
  return h("div", { class: "card" }, apart(title, stage), meter, trouble);
}

/** Show a job that was just queued, unless the person has gone elsewhere meanwhile. */
export function followJob({ signal }, job) {
  if (signal.aborted) toast(`${KINDS[job.kind]} of ${job.model} has started. It is under Jobs.`);
  else location.hash = path`#/jobs/${job.id}`;
}

export async function jobView(context, id) {
  const job = await context.api.get(path`jobs/${id}`, { signal: context.signal });
  const stop = context.drafts.of(["stop", id], () => ({ cameLate: h("div") }));
  return [
    heading(`${KINDS[job.kind]} of ${job.model}`, `Submitted ${when(job.created_at)}`),
    stop.cameLate,
    isActive(job) ? progress(context, job, stop.cameLate) : await outcome(context, job),
  ];
}

function progress(context, job, cameLate) {
  const address = path`jobs/${job.id}`;
  const [stage, done] = [h("h2", { role: "status" }), h("span", { class: "muted" })];
  const meter = h("progress", { max: 1, "aria-label": "Progress" });
  const [trouble, refusal] = [h("div"), h("div")];
  const update = (now) => {
    if (!isActive(now)) return void context.refresh();
    if (stage.textContent !== stageOf(now)) stage.textContent = stageOf(now);
    done.textContent = percent(now.progress.fraction);
    meter.value = now.progress.fraction;
    return true;
  };
  const cancel = attempt(refusal, async () => {
    const text = "If it has not ended by then, its work so far is lost and it publishes nothing.";
    if (!(await confirm("Stop this job?", text, "Stop the job"))) return;
    const now = await context.api.post(`${address}/cancel`);
    if (!isActive(now) && now.status !== "cancelled") cameLate.replaceChildren(lateNotice(now));
    update(now);
  });
  update(job);
  poll(context, address, update, trouble);
  return h(
    "section",
    { class: "card" },
    apart(stage, done),
    meter,
    trouble,
    refusal,
    apart(
      h("small", {}, "You can leave this page. The job goes on."),
      h("button", { onclick: cancel }, "Stop"),
    ),
  );
}

function stageOf({ status, progress, queue_position }) {
  if (status !== "queued") return sentence(progress.stage);
  return queue_position > 1
    ? `Waiting behind ${count(queue_position - 1, "job")}`
    : "Waiting for a worker";
}

function lateNotice(job) {
  let text = job.status === "failed" ? "It had failed." : "Its result is below.";
  if (job.status === "succeeded" && job.kind === "train") {
    const place = job.promoted ? "is in production. You can roll that back" : "was published";
    text = `Version ${job.version} ${place}.`;
  }
  return notice("warning", "The job had already ended, so nothing was stopped.", h("p", {}, text));
}

async function outcome(context, job) {
  if (job.status === "cancelled") {
    return empty("This job was stopped", "It published nothing.", againButton(job));
  }
  if (job.status === "failed") {
    return [failure({ message: inPageWords(job.error.detail) }), actions(againButton(job))];
  }
  const page = (name) => path`#/models/${job.model}/${name}?version=${job.version}`;
  const against = job.comparison?.against;
  const isJudged = against != null;
  const compare = isJudged && linkButton("Compare the two", `${page("compare")}&with=${against}`);
  if (job.kind === "evaluate") {
    const title = h("h2", {}, `Version ${job.version} on ${count(job.result.n_rows, "row")}`);
    const report = reportSections(job.result, job.warnings);
    return [isJudged && verdictCard(job), actions(compare), title, report];
  }
  const model = await context.api.find(path`models/${job.model}`, { signal: context.signal });
  const held = model && heldVersions(model).find(({ version }) => version === job.version);
  const isLive = model?.aliases.production === job.version;
  const seconds = (new Date(job.finished_at) - new Date(job.started_at)) / 1000;
  const place = job.promoted ? "It was put in production." : "Production did not change.";
  const isSaid = (text) =>
    job.result?.warnings.includes(text) || (held && text.includes(heldReason(held.held)));
  const tryIt = (kind) =>
    linkButton("Try it", isLive ? path`#/models/${job.model}/try` : page("try"), kind);
  // With no tagged rows there is no report, and reviewing is what the model needs.
  const next = job.result
    ? [tryIt(held ? "" : "primary"), linkButton("Read the report", page("report"))]
    : [linkButton("Review rows", path`#/models/${job.model}/review`, "primary"), tryIt("")];
  return [
    card(
      `Version ${job.version} ${held ? "needs your decision" : "is ready"}`,
      `Trained in ${duration(seconds)}. ${place}`,
      held && (await heldNotice({ ...context, model }, held, job)),
      actions(next, !held && compare, linkButton("Overview", path`#/models/${job.model}`)),
    ),
    isJudged && verdictCard(job, { withReason: !held }),
    job.result && headlines(job.result),
    warnings(job.warnings.filter((text) => !isSaid(text))),
  ];
}

/** A retraining has no form: it starts from the model's first page. */
function againButton({ id, kind, model, retrains }) {
  if (kind !== "train") return null;
  return retrains
    ? linkButton("Go to the model", path`#/models/${model}`)
    : linkButton("Train again", path`#/train?job=${id}`);
}
