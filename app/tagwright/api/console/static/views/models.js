// Every model, and where its aliases point.

import { path } from "../api.js";
import { table } from "../controls/table.js";
import { h } from "../dom.js";
import { count, when, whole } from "../format.js";
import { aliasBadge, badge, empty, heading, linkButton } from "../widgets.js";

export async function modelsView({ api, signal }) {
  const models = await api.all("models", { signal });
  const train = linkButton("Train a model", "#/train", "primary");
  if (!models.length) {
    const text =
      "Bring a spreadsheet or a CSV file of tagged rows, and get a model that tags more.";
    return [heading("Models"), empty("No models yet", text, train)];
  }
  const columns = [
    { title: "Model", cell: link },
    { title: "Aliases", kind: "wide", cell: aliases },
    { title: "Versions", kind: "number", cell: (model) => whole(model.n_versions) },
    { title: "Updated", kind: "number minor muted", cell: (model) => when(model.updated_at) },
  ];
  return [
    heading("Models", `${count(models.length, "model")} in this service`, train),
    h("div", { class: "card flush" }, table(columns, models)),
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
