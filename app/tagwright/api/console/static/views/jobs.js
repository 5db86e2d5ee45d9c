// The jobs, and one job as it runs.

import { path } from "../api.js";
import { confirm } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { count, duration, percent, sentence, when } from "../format.js";
import {
  attempt,
  badge,
  empty,
  failure,
  heading,
  linkButton,
  table,
  warnings,
} from "../widgets.js";
import { headlines, reportSections } from "./report.js";

const PAGE = 50;
const POLL_MILLISECONDS = 700;
const STATUS_KINDS = { running: "busy", succeeded: "good", failed: "bad" };
const KINDS = { train: "Training", evaluate: "Evaluation" };

const isActive = (job) => job.status === "queued" || job.status === "running";
const status = (job) => badge(job.status, STATUS_KINDS[job.status]);

export async function jobsView(context) {
  const offset = Number(context.query.get("offset")) || 0;
  const address = `jobs?limit=${PAGE}&offset=${offset}`;
  const page = await context.api.get(address, context);
  if (!page.total) {
    const train = linkButton("Train a model", "#/train", "primary");
    return [heading("Jobs"), empty("No jobs yet", "Training and evaluation show up here.", train)];
  }
  // Only these cells change, so that a poll never moves the keyboard's focus.
  const states = new Map(
    page.jobs.map((job) => [job.id, h("div", { class: "chips" }, state(job))]),
  );
  const trouble = h("div");
  const update = ({ jobs }) => {
    const shown = jobs.filter((job) => states.has(job.id));
    for (const job of shown) fill(states.get(job.id), state(job));
    return shown.some(isActive);
  };
  if (page.jobs.some(isActive)) poll(context, address, update, trouble);
  const link = (job) => h("a", { class: "name", href: path`#/jobs/${job.id}` }, job.model);
  const columns = [
    { title: "Model", cell: link },
    { title: "Kind", kind: "minor", cell: (job) => KINDS[job.kind] },
    { title: "Status", kind: "wide", cell: (job) => states.get(job.id) },
    { title: "Created", kind: "number minor muted", cell: (job) => when(job.created_at) },
  ];
  return [
    heading("Jobs", `${count(page.total, "job")}, newest first`),
    trouble,
    h("div", { class: "card flush" }, table(columns, page.jobs)),
    h(
      "div",
      { class: "actions" },
      offset > 0 && linkButton("Newer", `#/jobs?offset=${Math.max(0, offset - PAGE)}`),
      offset + PAGE < page.total && linkButton("Older", `#/jobs?offset=${offset + PAGE}`),
    ),
  ];
}

function state(job) {
  const running = job.status === "running" && percent(job.progress.fraction);
  const detail = running || (job.version && `v${job.version}`) || job.error?.code;
  return [status(job), detail && h("span", { class: "muted" }, detail)];
}

export async function jobView(context, id) {
  const job = await context.api.get(path`jobs/${id}`, context);
  return [
    heading(`${KINDS[job.kind]} of ${job.model}`, `Submitted ${when(job.created_at)}`),
    isActive(job) ? progress(context, job) : outcome(job),
  ];
}

function progress(context, job) {
  const address = path`jobs/${job.id}`;
  const [stage, done] = [h("h2", { role: "status" }), h("span", { class: "muted" })];
  const meter = h("progress", { max: 1, "aria-label": "Progress" });
  const [trouble, refusal] = [h("div"), h("div")];
  const update = (now) => {
    if (!isActive(now)) return void context.refresh();
    const text = now.status === "queued" ? "Waiting for a worker" : sentence(now.progress.stage);
    if (stage.textContent !== text) stage.textContent = text;
    done.textContent = percent(now.progress.fraction);
    meter.value = now.progress.fraction;
    return true;
  };
  const cancel = attempt(refusal, async () => {
    const text = "Its work so far is lost, and no version is published.";
    if (await confirm("Stop this job?", text, "Stop the job")) {
      update(await context.api.post(`${address}/cancel`));
    }
  });
  update(job);
  poll(context, address, update, trouble);
  return h(
    "section",
    { class: "card" },
    h("div", { class: "actions apart" }, stage, done),
    meter,
    trouble,
    refusal,
    h(
      "div",
      { class: "actions apart" },
      h("small", {}, "You can leave this page. The job goes on."),
      h("button", { onclick: cancel }, "Stop"),
    ),
  );
}

function outcome(job) {
  const again = job.kind === "train" && linkButton("Train again", path`#/train?model=${job.model}`);
  if (job.status === "cancelled")
    return empty("This job was stopped", "It published nothing.", again);
  if (job.status === "failed") {
    return [failure({ message: job.error.detail }), h("div", { class: "actions" }, again)];
  }
  if (job.kind === "evaluate") return reportSections(job.result, job.warnings);
  const tab = (name) => path`#/models/${job.model}/${name}?version=${job.version}`;
  const seconds = (new Date(job.finished_at) - new Date(job.started_at)) / 1000;
  const place = job.promoted ? "It was put in production." : "Production did not change.";
  return [
    h(
      "section",
      { class: "card" },
      h(
        "header",
        {},
        h("h2", {}, `Version ${job.version} is ready`),
        h("p", {}, `Trained in ${duration(seconds)}. ${place}`),
      ),
      h(
        "div",
        { class: "actions" },
        linkButton("Try it", tab("try"), "primary"),
        linkButton("Read the report", tab("report")),
      ),
    ),
    job.result && headlines(job.result),
    warnings(job.warnings.filter((text) => !job.result?.warnings.includes(text))),
  ];
}

// Goes on while `update` returns true. A job outlives a restart of its server, and so does this.
async function poll({ api, signal }, address, update, trouble) {
  for (let again = true; again;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    try {
      again = update(await api.get(address, { signal }));
      fill(trouble);
    } catch (error) {
      if (signal.aborted) return;
      if (trouble.textContent !== error.message) fill(trouble, failure(error));
      again = ![401, 403, 404].includes(error.status);
    }
  }
}
