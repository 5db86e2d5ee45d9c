// The list of jobs.

import { path } from "../api.js";
import { table } from "../controls/table.js";
import { fill, h } from "../dom.js";
import { count, percent, when } from "../format.js";
import { poll } from "../poll.js";
import { badge, empty, heading, linkButton, pager } from "../widgets.js";
import { KINDS, isActive } from "./job.js";

const PAGE = 50;
const STATUS_KINDS = { running: "busy", succeeded: "good", failed: "bad" };

export async function jobsView(context) {
  const offset = Number(context.query.get("offset")) || 0;
  const address = `jobs?limit=${PAGE}&offset=${offset}`;
  const page = await context.api.get(address, { signal: context.signal });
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
    pager("#/jobs?offset=", offset, PAGE, page.total),
  ];
}

function state(job) {
  const running = job.status === "running" && percent(job.progress.fraction);
  const detail = running || (job.version && `v${job.version}`) || job.error?.code;
  return [
    badge(job.status, STATUS_KINDS[job.status]),
    detail && h("span", { class: "muted" }, detail),
    job.promoted === false && badge("not promoted"),
  ];
}
