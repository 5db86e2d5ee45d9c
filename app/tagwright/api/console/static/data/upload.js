// One file: read, corrected and read again. The service keeps nothing of it until it is used.

import { path } from "../api.js";
import { fill, h } from "../dom.js";
import { actions, attempt, card, failure, stack, working } from "../widgets.js";
import { Corrections } from "./corrections.js";
import { inPageWords } from "./options.js";
import { columnsTable, labelColumnPicker, reading, roleFields, sheetField } from "./reading.js";

export class Upload {
  corrections = new Corrections(() => this.#countEdit());
  #api;
  #file;
  #preview;
  #onRead;
  #reading = stack();
  #fields = h("div", { class: "fields roomy thirds" });
  #status = h("div");
  #again = h("button", { hidden: true }, "Read again");
  // The upload of a request that got no answer: a job may have it, so a retry must name it too.
  #unanswered = null;
  #edits = 0;
  #editsRead = null;
  #turn = 0;
  #latestRead = null;

  /** `onRead(dataset)` is told of each reading. */
  constructor(api, { labelsRequired, onRead }) {
    this.#api = api;
    this.#preview = `datasets?dry_run=true&labels_required=${labelsRequired}`;
    this.#onRead = onRead;
    const onsubmit = attempt(this.#status, () => this.read());
    const onchange = ({ target }) => target.type === "search" || this.#countEdit();
    const form = h("form", { class: "stack", onsubmit, onchange });
    const controls = this.corrections.controls;
    fill(form, this.#status, this.#reading, this.#fields, controls, actions(this.#again));
    this.element = card("How it was read", null, form);
  }

  /** Read a `ChosenFile`, or with none the last one again. */
  read(file = this.#file) {
    this.#file = file;
    this.#latestRead = this.#read();
    return this.#latestRead;
  }

  /** Send the file as it was read, with other `fields` beside it. */
  async post(address, fields = {}) {
    await this.#latestRead;
    if (this.#isStale) throw new Error("Choose “Read again” first, so that your changes apply.");
    return this.#send(address, fields);
  }

  /** Upload it, and resolve to the job that `submit(id)` queues for it. */
  async use(submit) {
    if (this.#isStale) this.#unanswered = null;
    const { id } = (this.#unanswered ??= await this.post("datasets"));
    try {
      const job = await submit(id);
      this.#unanswered = null;
      return job;
    } catch (error) {
      if (!error.isRefusal) throw error;
      this.#unanswered = null;
      // An upload that stays behind is on the Uploads page, so a failure is not worth a message.
      await this.#api.delete(path`datasets/${id}`).catch(() => {});
      throw error;
    }
  }

  async #read() {
    const [turn, edits] = [++this.#turn, this.#edits];
    this.#editsRead = this.#unanswered = null;
    fill(this.#status, working("Reading the file…"));
    try {
      const dataset = await this.#send(this.#preview);
      if (turn !== this.#turn) return;
      this.#editsRead = edits;
      this.#show({ ...dataset, filename: this.#file.name });
    } catch (error) {
      if (turn !== this.#turn) return;
      // Another file, sheet or header has other columns. What was said of those that remain holds.
      const { layout } = error.problem ?? {};
      if (layout && this.corrections.keepOnly(layout)) return this.#read();
      this.#refuse(error);
    }
  }

  async #send(address, fields = {}) {
    await this.#file.check();
    try {
      return await this.#api.post(address, await this.corrections.form(this.#file.file, fields));
    } catch (error) {
      const wasCutOff = error.status === 0 || (error.status === 400 && !error.problem.code);
      if (!wasCutOff) throw error;
      // Firefox shows no sign that a file has grown, but sends it as a malformed request.
      await this.#api.get("health/live");
      const cause = "has changed since you chose it, or the connection broke";
      throw new Error(`${this.#file.name} ${cause}. Drop it in again.`);
    }
  }

  #show(dataset) {
    this.corrections.settle(dataset.columns);
    fill(this.#reading, reading(dataset, this.corrections));
    this.#showFields(dataset, dataset.columns);
    fill(this.#status);
    this.#showAgain("Read again");
    this.#onRead(dataset);
  }

  // The columns and sheets on show are always those of this attempt, with all that can mend it.
  #refuse(error) {
    const { code, layout = {} } = error.problem ?? {};
    const columns = (layout.columns ?? []).map((name) => ({ name, role: "feature" }));
    const lacksLabels = code === "labels_not_found" && columns.length > 0;
    if (lacksLabels) {
      const choose = (names) => this.corrections.chooseLabels(names);
      fill(this.#reading, labelColumnPicker(layout, choose));
    } else fill(this.#reading, columns.length > 0 && columnsTable({ columns }, this.corrections));
    this.#showFields(layout, lacksLabels ? [] : columns);
    fill(this.#status, !lacksLabels && failure({ message: inPageWords(error.message) }));
    this.corrections.options.open ||= !lacksLabels;
    this.#showAgain(lacksLabels ? "Use these as tags" : "Read again");
  }

  #showFields(workbook, columns) {
    const chooseSheet = (sheet) => {
      this.corrections.sheet = sheet;
      // After the form has counted this change, so that the reading is known to include it.
      setTimeout(() => this.read());
    };
    const focused = document.activeElement.id;
    fill(this.#fields, sheetField(workbook, chooseSheet), roleFields(columns, this.corrections));
    if (focused === "sheet") document.getElementById("sheet")?.focus();
  }

  get #isStale() {
    return this.#edits !== this.#editsRead;
  }

  #countEdit() {
    this.#edits += 1;
    this.#showAgain(this.#again.textContent);
  }

  #showAgain(text) {
    this.#again.hidden = false;
    this.#again.textContent = text;
    this.#again.classList.toggle("primary", this.#isStale);
  }
}
