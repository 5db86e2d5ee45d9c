// The name and the settings of a training. They outlast a change of file.

import { fill, h } from "../../dom.js";
import { count, sentence } from "../../format.js";
import { actions, attempt, card, field, notice, select } from "../../widgets.js";

const ALGORITHMS = [
  ["bilas", "BiLAS: fast, a good start"],
  ["tmlc", "TMLC: explains by topics"],
  ["auto", "Auto: stacks several, slower"],
];
const OBJECTIVES = [
  ["micro_f1", "Overall F1"],
  ["macro_f1", "Rare labels too (macro-F1)"],
  ["example_f1", "Each row's F1"],
  ["hamming", "Fewest mistakes (Hamming)"],
];
const PROMOTIONS = {
  if_better: { value: "if_better", text: "Only if it is better" },
  always: { value: true, text: "Always" },
  never: { value: false, text: "No, I will decide later" },
};
const NAME_RULE = "Lower-case letters a to z, digits, dots, dashes and underscores";

export class TrainingForm {
  #name = h("input", {
    required: true,
    pattern: "[a-z0-9][a-z0-9._\\-]{0,62}",
    title: NAME_RULE,
    autocapitalize: "off",
    autocomplete: "off",
  });
  #algorithm = select({}, ALGORITHMS);
  #optimize = select({}, OBJECTIVES);
  #promote = select(
    {},
    Object.entries(PROMOTIONS).map(([key, { text }]) => [key, text]),
  );
  #description = h("input", { maxlength: 2000, placeholder: "optional" });
  #encoder;
  #encoderField;
  #taken = h("div");
  #suggestedName = "";
  #models = [];
  #train = null;

  constructor(name, encoders) {
    this.#name.value = name ?? "";
    const choices = encoders.map((encoder) => [encoder.name, sentence(encoder.name)]);
    this.#encoder = select({}, [["", "None: words alone"], ...choices]);
    const hint = "A pretrained model that knows what words mean. Slower.";
    this.#encoderField = encoders.length ? field("Text encoder", this.#encoder, hint) : null;
    const outlet = h("div");
    const onsubmit = attempt(outlet, () => this.#train(this.#options()));
    const form = h(
      "form",
      { class: "stack", onsubmit, oninput: () => this.#showTaken() },
      h(
        "div",
        { class: "fields roomy thirds" },
        field("Model name", this.#name, NAME_RULE),
        field("Put it in production", this.#promote),
        field("Note", this.#description),
        field("Algorithm", this.#algorithm),
        field("Tune for", this.#optimize),
        this.#encoderField,
      ),
      this.#taken,
      outlet,
      actions(h("button", { class: "primary" }, "Start training")),
    );
    this.element = card("Training", null, form);
    this.element.hidden = true;
  }

  /** Call on each visit, with the models that exist and what `train(options)` is to do. */
  enter(models, train) {
    [this.#models, this.#train] = [models, train];
    this.#showTaken();
  }

  offerFor(dataset) {
    // A name that the person typed is theirs to change.
    if (this.#name.value === this.#suggestedName) {
      this.#name.value = this.#suggestedName = nameFor(dataset.filename ?? "");
    }
    const hasText = dataset.columns.some(({ role, type }) => role === "feature" && type === "text");
    if (this.#encoderField) this.#encoderField.hidden = !hasText;
    this.element.hidden = false;
    this.#showTaken();
  }

  #options() {
    const options = {
      model: this.#name.value,
      algorithm: this.#algorithm.value,
      optimize: this.#optimize.value,
      description: this.#description.value || null,
      promote: PROMOTIONS[this.#promote.value].value,
    };
    if (this.#encoder.value && !this.#encoderField.hidden) options.encoder = this.#encoder.value;
    return options;
  }

  #showTaken() {
    const model = this.#models.find(({ name }) => name === this.#name.value);
    fill(this.#taken, model && takenNotice(model, this.#promote.value));
  }
}

function takenNotice({ name, n_versions, aliases }, promotion) {
  const title = `The model ${name} exists, with ${count(n_versions, "version")}. This adds another.`;
  if (!aliases.production) return notice("plain", title);
  const live = `version ${aliases.production} in production`;
  const effects = {
    if_better: `It replaces ${live} only if it proves better.`,
    always: `It replaces ${live}, even if it is worse.`,
    never: `It leaves ${live}.`,
  };
  return notice(
    promotion === "always" ? "warning" : "plain",
    title,
    h("p", {}, effects[promotion]),
  );
}

/** Empty if the file's name has nothing that a model's may have, so that the person is asked. */
function nameFor(filename) {
  const stem = filename.split(".")[0].toLowerCase();
  const unaccented = stem.normalize("NFKD").replace(/\p{M}/gu, "");
  if (!/[a-z]/.test(unaccented)) return "";
  const dashed = unaccented.replace(/[^a-z0-9_]+/g, "-");
  return dashed.replace(/^[-_]+|-+$/g, "").slice(0, 63);
}
