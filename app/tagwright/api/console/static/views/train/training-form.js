// The name and the settings of a training. They outlast a change of file.

import { TITLES } from "../../data/options.js";
import { fill, h } from "../../dom.js";
import { count } from "../../format.js";
import { actions, attempt, card, field, keepValues, notice, select } from "../../widgets.js";
import { encoderField, nameField, tuningField } from "./fields.js";

const ALGORITHMS = [
  ["bilas", "BiLAS: fast, a good start"],
  ["tmlc", "TMLC: explains by topics"],
  ["auto", "Auto: stacks several, slower"],
];
const OBJECTIVES = [
  ["micro_f1", "Overall F1"],
  ["macro_f1", "Rare tags too (macro-F1)"],
  ["example_f1", "Each row's F1"],
  ["hamming", "Fewest mistakes (Hamming)"],
];
const PROMOTIONS = [
  ["unless_worse", "Unless it is worse"],
  ["if_better", "Only if it is better"],
  ["true", "Always"],
  ["false", "No, I will decide later"],
];
const CLEANING = [
  ["true", "Set them aside"],
  ["false", "Read them too"],
];

export class TrainingForm {
  #values;
  #form;
  #textFields;
  #tuning;
  #taken = h("div");
  #suggestedName = "";
  #models = [];
  #train = null;

  /** `values` are `/train`'s options. Those with no control are sent as they are. */
  constructor(values, encoders, changed) {
    this.#values = values;
    const list = (title, name, choices) => field(title, select({ name }, choices));
    const fewest = h("input", { name: "min_label_count", type: "number", min: 1, value: 1 });
    const note = h("input", { name: "description", maxlength: 2000, placeholder: "optional" });
    const cleaning = list("Markup, quoted mail and signatures", "clean_text", CLEANING);
    this.#textFields = [encoderField(encoders), cleaning].filter(Boolean);
    this.#tuning = tuningField(encoders);
    const outlet = h("div");
    this.#form = h(
      "form",
      { class: "stack", onsubmit: attempt(outlet, () => this.#train(this.#options())) },
      h(
        "div",
        { class: "fields roomy thirds" },
        nameField(),
        list("Put it in production", "promote", PROMOTIONS),
        field("Note", note),
        list("Algorithm", "algorithm", ALGORITHMS),
        list("Aim for", "optimize", OBJECTIVES),
        field(TITLES.min_label_count, fewest, "Rarer tags are left out."),
        this.#textFields.toSpliced(1, 0, this.#tuning),
      ),
      this.#taken,
      outlet,
      actions(h("button", { class: "primary" }, "Start training")),
    );
    keepValues(this.#form, values, () => {
      this.#showTaken();
      this.#showTuning();
      changed();
    });
    // They are one algorithm's own, and another would refuse them.
    this.#form.elements.algorithm.addEventListener("change", () => delete values.params);
    this.#showTuning();
    this.element = card("Training", null, this.#form);
    this.element.hidden = !values.model;
  }

  /** Call on each visit, with the models that exist and what `train(options)` is to do. */
  enter(models, train) {
    [this.#models, this.#train] = [models, train];
    this.#showTaken();
  }

  offerFor(dataset) {
    const name = this.#form.elements.model;
    // A name that the person typed is theirs to change.
    if (name.value === this.#suggestedName) {
      name.value = this.#suggestedName = nameFor(dataset.filename ?? "");
    }
    const hasText = dataset.columns.some(({ role, type }) => role === "feature" && type === "text");
    for (const own of this.#textFields) own.hidden = !hasText;
    this.#showTuning();
    this.element.hidden = false;
    this.#showTaken();
  }

  #options() {
    const typed = Object.fromEntries(new FormData(this.#form));
    return {
      ...this.#values,
      ...typed,
      promote: { true: true, false: false }[typed.promote] ?? typed.promote,
      description: typed.description || null,
      min_label_count: Number(typed.min_label_count) || 1,
      clean_text: typed.clean_text === "true",
      encoder: this.#encoder(),
      fine_tune: Boolean(this.#encoder()) && typed.fine_tune === "true",
    };
  }

  #encoder() {
    return (!this.#textFields[0].hidden && this.#form.elements.encoder?.value) || null;
  }

  #showTuning() {
    if (this.#tuning) this.#tuning.hidden = !this.#encoder();
  }

  #showTaken() {
    const { model: name, promote } = this.#form.elements;
    const model = this.#models.find((each) => each.name === name.value);
    fill(this.#taken, model && takenNotice(model, promote.value));
  }
}

function takenNotice({ name, n_versions, aliases }, promotion) {
  const title = `The model ${name} exists, with ${count(n_versions, "version")}. This adds another.`;
  if (!aliases.production) return notice("plain", title);
  const live = `version ${aliases.production} in production`;
  const effects = {
    unless_worse: `It replaces ${live} unless it proves worse.`,
    if_better: `It replaces ${live} only if it proves better.`,
    true: `It replaces ${live}, even if it is worse.`,
    false: `It leaves ${live}.`,
  };
  const rows = "It learns from this file alone. To add to the model's rows, use its Rows page.";
  const kind = promotion === "true" ? "warning" : "plain";
  return notice(kind, title, h("p", {}, `${effects[promotion]} ${rows}`));
}

/** Empty if the file's name has nothing that a model's may have, so that the person is asked. */
function nameFor(filename) {
  const stem = filename.split(".")[0].toLowerCase();
  const unaccented = stem.normalize("NFKD").replace(/\p{M}/gu, "");
  if (!/[a-z]/.test(unaccented)) return "";
  const dashed = unaccented.replace(/[^a-z0-9_]+/g, "-");
  return dashed.replace(/^[-_]+|-+$/g, "").slice(0, 63);
}
