// Two versions, judged on the same rows. Their own reports are of different rows, so they stay out.

import { path } from "../../api.js";
import { table } from "../../controls/table.js";
import { h } from "../../dom.js";
import { actions, apart, button, card, empty, linkButton, select } from "../../widgets.js";
import { heldVersions } from "../held.js";
import { followJob, recentJobs } from "../job.js";
import { verdictCard } from "../verdict.js";
import { promoteButton } from "../versions.js";
import { settings } from "./details.js";

export async function comparePanel(context) {
  const { api, signal, query, model, info } = context;
  const others = model.versions.map((v) => v.version).filter((v) => v !== info.version);
  if (!others.length) return empty("Nothing to compare yet", "This model has one version.");
  const jobs = await judgingJobs(context, others);
  const rival = (job) => (job.version === info.version ? job.comparison.against : job.version);
  const production = others.find((v) => v === model.aliases.production);
  const against = query.get("with") ?? production ?? jobs.map(rival)[0] ?? others[0];
  const other = await api.get(path`models/${model.name}/versions/${against}`, { signal });
  const pair = (tab, version) =>
    path`#/models/${model.name}/${tab}?version=${info.version}&with=${version}`;
  // The default pair follows production, so a promotion would otherwise change it.
  if (!signal.aborted) history.replaceState(null, "", pair("compare", other.version));
  const choose = ({ target }) => (location.hash = pair("compare", target.value));
  const choices = others.map((version) => [version, `Version ${version}`]);
  const list = select({ id: "against", onchange: choose }, choices, other.version);
  const job =
    jobs.find((own) => rival(own) === other.version) ?? (await madeAgainst(context, other, info));
  const onFile = linkButton("Evaluate both on a file", pair("evaluate", other.version), "small");
  return [
    apart(h("label", { class: "inline" }, `Version ${info.version} against`, list)),
    job && verdictCard(job),
    nextStep(context, [info.version, other.version], job, onFile),
    settingsCard(info, other),
  ];
}

/** The jobs that judged this version against another, the latest first. */
async function judgingJobs(context, others) {
  const { api, signal, model, info } = context;
  const [recent, own] = await Promise.all([
    recentJobs(context, model.name),
    info.job_id && api.find(path`jobs/${info.job_id}?labels=false`, { signal }),
  ]);
  return [...recent, own].filter((job) => {
    const pair = [job?.version, job?.comparison?.against];
    return pair.includes(info.version) && pair.some((version) => others.includes(version));
  });
}

/** The job that made `candidate`, if it was judged against `incumbent`. It may be long past. */
async function madeAgainst({ api, signal }, candidate, incumbent) {
  const job = candidate.job_id && (await api.find(path`jobs/${candidate.job_id}`, { signal }));
  return job?.comparison?.against === incumbent.version ? job : null;
}

function nextStep(context, versions, job, onFile) {
  const { api, model } = context;
  const outlet = h("div");
  const onFeedback = async () => {
    const body = { model: model.name, version: versions[0], against: versions[1], feedback: true };
    followJob(context, await api.submit("evaluate", body));
  };
  const isHeld = heldVersions(model).some(({ version }) => version === job?.version);
  return card(
    "Next step",
    advice(job, model.aliases.production),
    outlet,
    actions(
      isHeld && linkButton("Settle the held version", path`#/models/${model.name}`, "small"),
      versions.map((version) => promoteButton(context, version, outlet)),
      onFile,
      button("Evaluate both on the corrections", outlet, onFeedback, { class: "small" }),
    ),
  );
}

function advice(job, live) {
  if (!job) return "These two have not been judged on the same rows. Evaluate both to choose.";
  const { verdict, against } = job.comparison;
  if (verdict === "unknown") return "Evaluate both on a file that each can read, or choose one.";
  if (verdict === "same") return "Either will do. The later one has learnt from your latest rows.";
  const better = verdict === "better" ? job.version : against;
  return better === live
    ? `The better one, version ${better}, is in production.`
    : `Promote version ${better} to give callers the better one.`;
}

function settingsCard(info, other) {
  const [ours, theirs] = [settings(info), settings(other)];
  const names = [...new Set([...ours.keys(), ...theirs.keys()])];
  const differing = names.filter((name) => ours.get(name) !== theirs.get(name));
  const columns = [
    { title: "Setting", cell: (name) => name },
    { title: `v${info.version}`, cell: (name) => ours.get(name) ?? "–" },
    { title: `v${other.version}`, cell: (name) => theirs.get(name) ?? "–" },
  ];
  return differing.length
    ? card("Settings that differ", null, table(columns, differing, { limit: 10 }))
    : card("Settings that differ", "None: both were trained the same way.");
}
