// What a model does by itself.

import { path } from "../../api.js";
import { toast } from "../../dialogs.js";
import { h } from "../../dom.js";
import { actions, attempt, card, field, keepValues, muted, select } from "../../widgets.js";

const PERCENT = { scale: 100, step: "any" };
const NUMBERS = {
  precision: {
    title: "Promise, in %",
    hint: "How often a tag must be right. Empty for no promise.",
    ...PERCENT,
    min: 1,
    max: 99.9,
  },
  spot_check: {
    title: "Spot checks, in % of rows",
    hint: "Drawn at random for review. Only these measure the promise.",
    ...PERCENT,
    min: 0,
    max: 100,
    required: true,
  },
  keep_days: {
    title: "Days to keep traffic",
    hint: "A row that nobody has judged is then deleted.",
    step: "any",
    min: 0,
    required: true,
  },
  retrain_after: {
    title: "Retrain after this many changed rows",
    hint: "Empty for never.",
    min: 1,
  },
  keep_versions: {
    title: "Versions to keep",
    hint: "Older ones are deleted. Empty for all.",
    min: 1,
  },
};
const REVIEW = [
  ["false", "Off: keep no row of traffic"],
  ["true", "On: queue the doubtful rows"],
];

// Seven hundredths times a hundred is not 7 to a computer.
const rounded = (value) => Number(value.toPrecision(12));

export async function policyCard({ api, signal, drafts, caller, model }) {
  const address = path`models/${model.name}/policy`;
  const policy = await api.get(address, { signal });
  // Only what was typed is sent, so that what someone else has changed meanwhile stays.
  const draft = ["policy", model.name];
  const typed = drafts.saved(draft, () => ({}));
  const number = ([name, { title, hint, scale = 1, ...limits }]) => {
    const value = policy[name] == null ? "" : rounded(policy[name] * scale);
    return field(title, h("input", { name, type: "number", value, ...limits }), hint);
  };
  const outlet = h("div");
  const onsubmit = attempt(outlet, async () => {
    const { precision, review } = form.elements;
    if (review.value === "true" && !precision.value) {
      throw new Error("Review needs a promise, which tells the doubtful rows from the sure ones.");
    }
    await api.request("PATCH", address, Object.fromEntries(Object.entries(typed).map(asSent)));
    for (const name of Object.keys(typed)) delete typed[name];
    drafts.save(draft);
    toast("The policy was saved.");
  });
  const [promise, ...others] = Object.entries(NUMBERS).map(number);
  const review = select({ name: "review" }, REVIEW, String(policy.review));
  const levels = h("a", { href: path`#/models/${model.name}/precision` }, "See what each costs.");
  const form = h(
    "form",
    { class: "stack", onsubmit },
    h(
      "fieldset",
      { class: "fields roomy thirds", disabled: !caller.may("admin") },
      promise,
      field("Review", review),
      others,
    ),
    model.versions.length > 0 && muted("A higher promise leaves more rows to people. ", levels),
    outlet,
    caller.may("admin") && actions(h("button", { class: "primary" }, "Save the policy")),
  );
  keepValues(form, typed, () => drafts.save(draft));
  return card("Policy", "It holds at once, with no retraining.", form);
}

function asSent([name, text]) {
  if (name === "review") return [name, text === "true"];
  return [name, text === "" ? null : rounded(text / (NUMBERS[name].scale ?? 1))];
}
