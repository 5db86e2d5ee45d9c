// A first model from the names of its tags and a file that nobody has tagged.

import { path } from "../../api.js";
import { Source } from "../../data/source.js";
import { h } from "../../dom.js";
import { actions, attempt, card, field, heading, keepValues, linkButton } from "../../widgets.js";
import { followJob } from "../job.js";
import { encoderField, nameField, usableEncoders } from "./fields.js";

const EXAMPLE = "refund: asks for money back\nlogin: cannot sign in\nshipping";

export async function startView(context) {
  const { api, signal, drafts } = context;
  const values = drafts.saved(["start"], () => ({}));
  const source = drafts.of(["start file"], () => new Source(api, { labelsRequired: false }));
  const [encoders] = await Promise.all([usableEncoders(context), source.enter(signal)]);
  const outlet = h("div");
  const onsubmit = attempt(outlet, async () => {
    const job = await start(context, values, source);
    for (const name of Object.keys(values)) delete values[name];
    drafts.save(["start"]);
    source.reset();
    followJob(context, job);
  });
  const names = h("textarea", { name: "tags", rows: 6, required: true, placeholder: EXAMPLE });
  const hint = "One a line. A few words after a colon help the first suggestions.";
  const form = h(
    "form",
    { class: "stack", onsubmit },
    field("Tags", names, hint),
    h("div", { class: "fields roomy thirds" }, nameField(), encoderField(encoders)),
    outlet,
    actions(h("button", { class: "primary" }, "Start")),
  );
  keepValues(form, values, () => drafts.save(["start"]));
  return [
    heading(
      "Start from tag names",
      "Bring rows that have no tags yet. You then review the ones that teach the model most.",
      linkButton("My rows have tags", "#/train"),
    ),
    source.element,
    card("The model", null, form),
  ];
}

/** Each step can be taken again, so a press after a failure goes on where it stopped. */
async function start({ api }, values, source) {
  const { model, tags, encoder } = values;
  const address = path`models/${model}`;
  source.require();
  if (values.made !== model && (await api.find(address))) {
    throw new Error(
      `The model ${model} exists. Choose another name, or add rows on its Rows page.`,
    );
  }
  await api.put(`${address}/scheme`, { labels: describedTags(tags) });
  values.made = model;
  await source.post(`${address}/rows`);
  return api.submit(`${address}/retrain`, encoder ? { encoder } : {});
}

function describedTags(text) {
  const entry = (line) => {
    const [, name, description] = /^(.*?)(?:(?::\s|\t)\s*(.*))?$/.exec(line.trim());
    return [name, description ? { description } : {}];
  };
  const lines = text.split("\n").filter((line) => line.trim());
  return Object.fromEntries(lines.map(entry));
}
