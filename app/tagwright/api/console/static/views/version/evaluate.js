// A test of one version, or of two against each other, on a file of tagged rows.

import { Source } from "../../data/source.js";
import { h } from "../../dom.js";
import { actions, attempt, card, field, select } from "../../widgets.js";
import { followJob } from "../job.js";
import { versionChoices } from "../versions.js";

export async function evaluatePanel(context) {
  const { api, signal, query, drafts, model, info } = context;
  const source = drafts.of(["evaluate", model.name], () => new Source(api, { compact: true }));
  await source.enter(signal);
  const others = versionChoices(model).filter(([version]) => version !== info.version);
  const against = select({}, [["", "No other version"], ...others], Number(query.get("with")));
  const outlet = h("div");
  const onsubmit = attempt(outlet, async () => {
    const body = { model: model.name, version: info.version };
    if (against.value) body.against = Number(against.value);
    followJob(context, await source.use((dataset) => api.submit("evaluate", { ...body, dataset })));
  });
  const form = h(
    "form",
    { class: "stack", onsubmit },
    others.length > 0 &&
      h("div", { class: "fields roomy thirds" }, field("Compare it with", against)),
    outlet,
    actions(h("button", { class: "primary" }, "Evaluate")),
  );
  const about =
    "Use rows whose tags you trust, and that it was not trained on. Nothing is changed.";
  return [source.element, card(`Evaluate version ${info.version}`, about, form)];
}
