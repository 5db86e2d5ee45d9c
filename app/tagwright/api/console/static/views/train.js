// From a file to a job: drop it in, check how it was read, and train.

import { path } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes, count } from "../format.js";
import { attempt, card, failure, field, heading, select, warnings, working } from "../widgets.js";
import { Corrections, columnsTable, labelsTable } from "./reading.js";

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

export function trainView(context) {
  const steps = h("div", { class: "stack" });
  let upload = null;
  const open = (file) => {
    upload?.abandon();
    upload = new Upload(context, file);
    fill(steps, upload.sections);
  };
  context.signal.addEventListener("abort", () => upload?.abandon());
  return [
    heading("Train a model", "From a file of rows that have their labels already."),
    dropZone(open, context.signal),
    steps,
  ];
}

function dropZone(open, signal) {
  const title = h("strong", {}, "Drop a file here, or choose one");
  const note = h("small", {}, "CSV, TSV, Excel, Parquet, JSON, ARFF, svmlight, NumPy or MATLAB");
  const take = ([file]) => {
    if (!file) return;
    zone.classList.add("filled");
    title.textContent = file.name;
    note.textContent = `${bytes(file.size)} · drop or choose another to replace it`;
    open(file);
  };
  const onchange = ({ target }) => {
    take(target.files);
    target.value = "";
  };
  const input = h("input", { type: "file", class: "unseen", "aria-label": "Data file", onchange });
  const zone = h("label", { class: "drop" }, input, title, note);
  // The whole page takes the drop, since a near miss would open the file in place of the console.
  for (const type of ["dragover", "dragleave", "drop"]) {
    const handle = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") take(event.dataTransfer.files);
    };
    addEventListener(type, handle, { signal });
  }
  return zone;
}

/** One file: its latest reading by the service, and the form that trains on it. */
class Upload {
  #corrections = new Corrections();
  #reading = h("div", { class: "stack" });
  #status = h("div");
  #again = h("button", { hidden: true }, "Read again");
  #dataset = null;
  #edits = 0;
  #editsRead = 0;
  #turn = 0;

  constructor(context, file) {
    this.api = context.api;
    this.file = file;
    this.training = trainingCard(context.query.get("model") ?? nameFor(file), (options) =>
      this.#train(options),
    );
    const onsubmit = attempt(this.#status, () => this.#read());
    const onchange = ({ target }) => target.type === "search" || this.#countEdit();
    const form = h("form", { class: "stack", onsubmit, onchange });
    const actions = h("div", { class: "actions" }, this.#again);
    fill(form, this.#reading, this.#status, this.#corrections.controls, actions);
    this.sections = [card("How it was read", null, form), this.training];
    this.training.hidden = true;
    this.#read();
  }

  /** Delete the upload, unless a job has taken it. */
  abandon() {
    this.#turn += 1;
    if (this.#dataset) this.#discard(this.#dataset);
    this.#dataset = null;
  }

  async #read() {
    const [turn, edits] = [++this.#turn, this.#edits];
    fill(this.#status, working("Reading the file…"));
    try {
      const dataset = await this.api.post("datasets", this.#corrections.form(this.file));
      if (turn !== this.#turn) return this.#discard(dataset);
      this.abandon();
      this.#editsRead = edits;
      this.#show(dataset);
    } catch (error) {
      fill(this.#status, failure(error));
      this.#corrections.controls.open ||= !this.#dataset;
      this.#showAgain();
    }
  }

  #show(dataset) {
    this.#dataset = dataset;
    const sizes = [
      count(dataset.n_rows, "row"),
      count(dataset.n_features, "input column"),
      count(dataset.labels.length, "label"),
    ];
    const tables = [columnsTable(dataset, this.#corrections), labelsTable(dataset)];
    fill(
      this.#reading,
      h("p", { role: "status" }, `${sizes.join(", ")}, read as ${dataset.format}.`),
      h("div", { class: "columns top" }, tables),
      warnings(dataset.warnings),
    );
    fill(this.#status);
    this.#showAgain();
    this.training.hidden = false;
  }

  get #stale() {
    return !this.#dataset || this.#edits !== this.#editsRead;
  }

  #countEdit() {
    this.#edits += 1;
    this.#showAgain();
  }

  #showAgain() {
    this.#again.hidden = false;
    this.#again.classList.toggle("primary", this.#stale);
  }

  async #train(options) {
    if (this.#stale) throw new Error("Choose “Read again” first, so that your changes apply.");
    const job = await this.api.post("train", { ...options, dataset: this.#dataset.id });
    this.#dataset = null;
    location.hash = path`#/jobs/${job.id}`;
  }

  // An upload that stays behind costs only space, so a failure here is not worth a message.
  #discard({ id }) {
    this.api.request("DELETE", path`datasets/${id}`).catch(() => {});
  }
}

function trainingCard(name, train) {
  const rule = "Lower-case letters, digits, dots, dashes and underscores";
  const pattern = "[a-z0-9][a-z0-9._\\-]{0,62}";
  const model = h("input", {
    value: name,
    required: true,
    pattern,
    title: rule,
    autocapitalize: "off",
  });
  const [algorithm, optimize] = [select({}, ALGORITHMS), select({}, OBJECTIVES)];
  const description = h("input", { maxlength: 2000, placeholder: "optional" });
  const promote = h("input", { type: "checkbox", checked: true });
  const outlet = h("div");
  const onsubmit = attempt(outlet, () =>
    train({
      model: model.value,
      algorithm: algorithm.value,
      optimize: optimize.value,
      description: description.value || null,
      promote: promote.checked,
    }),
  );
  const form = h(
    "form",
    { class: "stack", onsubmit },
    h(
      "div",
      { class: "fields roomy" },
      field("Model name", model),
      field("Algorithm", algorithm),
      field("Tune for", optimize),
      field("Note", description),
    ),
    outlet,
    h(
      "div",
      { class: "actions" },
      h("button", { class: "primary" }, "Start training"),
      h("label", { class: "inline" }, promote, "Put it in production when it is ready"),
    ),
  );
  return card("Training", "A name that is in use gets a new version.", form);
}

function nameFor(file) {
  const stem = file.name.split(".")[0].toLowerCase();
  return (
    stem
      .replace(/[^a-z0-9_]+/g, "-")
      .replace(/^[-_]+|-+$/g, "")
      .slice(0, 63) || "default"
  );
}
