// One job, as it runs and once it has ended.

import { path } from "../api.js";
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
import { headlines, reportSections } from "./report.js";
import { verdictCard } from "./verdict.js";

export const KINDS = { train: "Training", evaluate: "Evaluation" };

export const isActive = (job) => job.status === "queued" || job.status === "running";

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
    isActive(job) ? progress(context, job, stop.cameLate) : outcome(job),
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

function outcome(job) {
  const again = job.kind === "train" && linkButton("Train again", path`#/train?model=${job.model}`);
  if (job.status === "cancelled")
    return empty("This job was stopped", "It published nothing.", again);
  if (job.status === "failed") return [failure({ message: job.error.detail }), actions(again)];
  const verdict = job.comparison?.against != null && verdictCard(job);
  if (job.kind === "evaluate") {
    const title = `Version ${job.version} on ${count(job.result.n_rows, "row")}`;
    return [verdict, h("h2", {}, title), reportSections(job.result, job.warnings)];
  }
  const tab = (name) => path`#/models/${job.model}/${name}?version=${job.version}`;
  const seconds = (new Date(job.finished_at) - new Date(job.started_at)) / 1000;
  const place = job.promoted ? "It was put in production." : "Production did not change.";
  return [
    card(
      `Version ${job.version} is ready`,
      `Trained in ${duration(seconds)}. ${place}`,
      actions(
        linkButton("Try it", tab("try"), "primary"),
        linkButton("Read the report", tab("report")),
      ),
    ),
    verdict,
    job.result && headlines(job.result),
    warnings(job.warnings.filter((text) => !job.result?.warnings.includes(text))),
  ];
}
