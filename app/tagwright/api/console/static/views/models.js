// Every model, and those that are still in their first training.

import { path } from "../api.js";
import { table } from "../controls/table.js";
import { h } from "../dom.js";
import { count, when, whole } from "../format.js";
import { actions, aliasBadge, badge, empty, heading, linkButton } from "../widgets.js";
import { isActive, recentJobs, underWay } from "./job.js";

export async function modelsView(context) {
  const { api, signal, caller } = context;
  // The jobs come first, so that one which ends in between is among the models.
  const training = (await recentJobs(context)).filter(isActive);
  const models = await api.all("models", { signal });
  if (caller.role === "review") return queues(context, models);
  const jobs = training.reverse().map((job) => underWay(context, job));
  const begin = [
    linkButton("Start from tag names", "#/start"),
    linkButton("Train a model", "#/train", "primary"),
  ];
  if (!models.length && jobs.length) return [heading("Models", "On their way", begin), jobs];
  if (!models.length) {
    const text = "Bring a spreadsheet of rows, tagged or not, and get a model that tags more.";
    return [heading("Models"), empty("No models yet", text, actions(begin))];
  }
  const columns = [
    { title: "Model", cell: link },
    { title: "Aliases", kind: "wide", cell: aliases },
    { title: "Versions", kind: "number", cell: (model) => whole(model.n_versions) },
    { title: "Updated", kind: "number minor muted", cell: (model) => when(model.updated_at) },
  ];
  return [
    heading("Models", `${count(models.length, "model")} in this service`, begin),
    jobs,
    h("div", { class: "card flush" }, table(columns, models)),
  ];
}

function queues({ signal }, models) {
  if (models.length === 1 && !signal.aborted) location.replace(path`#/models/${models[0].name}`);
  const list = table([{ title: "Model", kind: "wide", cell: link }], models);
  return [
    heading("Review", models.length ? "Choose a model." : "This key has no model yet."),
    models.length > 0 && h("div", { class: "card flush" }, list),
  ];
}

const link = ({ name }) => h("a", { class: "name", href: path`#/models/${name}` }, name);

function aliases(model) {
  return h(
    "div",
    { class: "chips" },
    Object.entries(model.aliases).map(([alias, v]) => aliasBadge(alias, `${alias} · v${v}`)),
    Object.keys(model.load_errors).map((version) => badge(`v${version} cannot load`, "bad")),
  );
}
