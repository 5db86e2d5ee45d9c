// One file's life as an upload: read, corrected and read again, then used by a job or deleted.

import { path } from "../api.js";
import { fill, h } from "../dom.js";
import { actions, attempt, card, failure, stack, working } from "../widgets.js";
import { Corrections } from "./corrections.js";
import { inPageWords, labelColumnPicker, reading, roleFields, sheetField } from "./reading.js";

export class Upload {
  corrections = new Corrections(() => this.#countEdit());
  #api;
  #file;
  #onRead;
  #reading = stack();
  #fields = h("div", { class: "fields roomy thirds" });
  #status = h("div");
  #again = h("button", { hidden: true }, "Read again");
  #dataset = null;
  // Whether a job has the dataset, or may have it: then it is no longer ours to delete.
  #taken = false;
  #edits = 0;
  #editsRead = 0;
  #turn = 0;
  // Whether the last reading has no outcome on show, as when the person left before it came.
  #isCutShort = false;
  #latestRead = null;

  /** `onRead(dataset)` is told of each reading. */
  constructor(api, onRead) {
    this.#api = api;
    this.#onRead = onRead;
    const onsubmit = attempt(this.#status, () => this.read());
    const onchange = ({ target }) => target.type === "search" || this.#countEdit();
    const form = h("form", { class: "stack", onsubmit, onchange });
    const controls = this.corrections.controls;
    fill(form, this.#reading, this.#fields, controls, this.#status, actions(this.#again));
    this.element = card("How it was read", null, form);
  }

  /** Read a `ChosenFile`, or with none the last one again. */
  read(file = this.#file) {
    this.#file = file;
    this.#latestRead = this.#read();
    return this.#latestRead;
  }

  /** Delete the upload, unless a job has taken it. */
  release() {
    this.#turn += 1;
    if (this.#taken) return;
    if (this.#dataset) this.#discard(this.#dataset);
    this.#dataset = null;
  }

  /** Undo `release`, when the person comes back. */
  resume() {
    if (!this.#dataset || this.#isCutShort) this.read();
  }

  /** Resolves to the job that `submit(id)` queues for the dataset. */
  async use(submit) {
    await this.#latestRead;
    if (this.#isStale) throw new Error("Choose “Read again” first, so that your changes apply.");
    const wasTaken = this.#taken;
    this.#taken = true;
    try {
      return await submit(this.#dataset.id);
    } catch (error) {
      if (error.isRefusal) this.#taken = wasTaken;
      throw error;
    }
  }

  async #read() {
    const [turn, edits] = [++this.#turn, this.#edits];
    this.#isCutShort = true;
    fill(this.#status, working("Reading the file…"));
    try {
      const dataset = await this.#send();
      if (turn !== this.#turn) return this.#discard(dataset);
      this.release();
      this.#editsRead = edits;
      this.#show(dataset);
    } catch (error) {
      if (turn === this.#turn) this.#refuse(error);
    }
  }

  async #send() {
    await this.#file.check();
    try {
      return await this.#api.post("datasets", await this.corrections.form(this.#file.file));
    } catch (error) {
      const wasCutOff = error.status === 0 || (error.status === 400 && !error.problem.code);
      if (wasCutOff) await this.#blameFileIfServiceAnswers();
      // Another sheet or header has other columns. What was said of those that remain holds.
      const columns = error.problem?.layout?.columns;
      if (columns && this.corrections.keepOnly(columns)) return this.#send();
      throw error;
    }
  }

  // Firefox shows no sign that a file has grown, but sends it as a malformed request.
  async #blameFileIfServiceAnswers() {
    await this.#api.get("health/live");
    const cause = "has changed since you chose it, or the connection broke";
    throw new Error(`${this.#file.name} ${cause}. Drop it in again.`);
  }

  #show(dataset) {
    this.#dataset = dataset;
    this.#taken = this.#isCutShort = false;
    this.corrections.settle(dataset.columns);
    fill(this.#reading, reading(dataset, this.corrections));
    this.#showFields(dataset, roleFields(dataset, this.corrections));
    fill(this.#status);
    this.#showAgain("Read again");
    this.#onRead(dataset);
  }

  #refuse(error) {
    const { code, layout } = error.problem ?? {};
    this.#isCutShort = false;
    // What is on show no longer stands for the file, so it must not be trained on.
    this.#edits += 1;
    if (layout && code === "labels_not_found") {
      const choose = (names) => this.corrections.chooseLabels(names);
      fill(this.#reading, labelColumnPicker(layout, choose));
      this.#showFields(layout);
      fill(this.#status);
      this.#showAgain("Use these as labels");
      return;
    }
    if (layout && !this.#dataset) this.#showFields(layout);
    fill(this.#status, failure({ message: inPageWords(error.message) }));
    this.corrections.options.open ||= !this.#dataset;
    this.#showAgain("Read again");
  }

  #showFields(workbook, others) {
    const chooseSheet = (sheet) => {
      this.corrections.sheet = sheet;
      // After the form has counted this change, so that the reading is known to include it.
      setTimeout(() => this.read());
    };
    const focused = document.activeElement.id;
    fill(this.#fields, sheetField(workbook, chooseSheet), others);
    if (focused === "sheet") document.getElementById("sheet")?.focus();
  }

  get #isStale() {
    return !this.#dataset || this.#edits !== this.#editsRead;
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

  // An upload that stays behind is on the Uploads page, so a failure is not worth a message.
  #discard({ id }) {
    this.#api
      .request("DELETE", path`datasets/${id}`, undefined, { keepalive: true })
      .catch(() => {});
  }
}
