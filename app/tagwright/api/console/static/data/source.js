// The choice of labelled rows for a job: a new file, or one that was uploaded before.

import { DropZone } from "../controls/drop-zone.js";
import { fill, h } from "../dom.js";
import { bytes, count, when } from "../format.js";
import { card, failure, select, stack } from "../widgets.js";
import { ChosenFile } from "./chosen-file.js";
import { reading } from "./reading.js";
import { Upload } from "./upload.js";

const MOST_OFFERED = 20;
const ZONE = {
  name: "Data file",
  title: "Drop a file here, or choose one",
  note: "CSV, TSV, Excel, Parquet, JSON, ARFF (with its XML), svmlight, NumPy or MATLAB",
};

export const uploadName = ({ filename }) => filename ?? "Rows sent to the API";

export class Source {
  #api;
  #onRead;
  #compact;
  #zone;
  #offer = h("div");
  #trouble = h("div");
  #chosen = stack();
  #upload = null;
  #fileName = null;
  #labelFile = null;
  #earlier = null;
  #signal = null;

  /** `onRead(dataset)` is told whenever there is a new reading. */
  constructor(api, { compact = false, onRead = () => {} } = {}) {
    [this.#api, this.#onRead, this.#compact] = [api, onRead, compact];
    this.#zone = new DropZone({ ...ZONE, compact }, (files) => this.#take(files));
    this.element = stack(this.#zone.element, this.#trouble, this.#offer, this.#chosen);
  }

  get isChosen() {
    return Boolean(this.#upload ?? this.#earlier);
  }

  /** Call on each visit. An upload that no job took is deleted at its end, and made anew here. */
  async enter(signal) {
    this.#signal = signal;
    this.#zone.listen(signal);
    const release = () => this.#upload?.release();
    signal.addEventListener("abort", release);
    addEventListener("pagehide", release, { signal });
    addEventListener("pageshow", (event) => event.persisted && this.#upload?.resume(), { signal });
    // The list is a convenience: without it, a file can still be dropped.
    const listing = this.#api.get(`datasets?limit=${MOST_OFFERED}`, {
      signal,
      mayBeForbidden: true,
    });
    this.#offerEarlier((await listing.catch(() => null))?.datasets ?? []);
    if (!signal.aborted) this.#upload?.resume();
  }

  /** Choose an upload that the service has already. */
  reuse(dataset) {
    this.#clear();
    this.#earlier = dataset;
    this.#zone.show(
      uploadName(dataset),
      `Uploaded ${when(dataset.created_at)} · drop a file to replace it`,
    );
    fill(this.#chosen, card("How it was read", null, reading(dataset)));
    this.#onRead(dataset);
  }

  /** Resolves to the job that `submit(id)` queues for the chosen rows. */
  async use(submit) {
    if (this.#earlier) return submit(this.#earlier.id);
    if (!this.#upload) throw new Error("Choose a file of labelled rows first.");
    try {
      return await this.#upload.use(submit);
    } finally {
      if (this.#signal.aborted) this.#upload?.release();
    }
  }

  /** Take the choice back. */
  reset() {
    this.#clear();
    this.#resetOffer();
    this.#zone.show(ZONE.title, ZONE.note, this.#compact);
  }

  clearButton() {
    const onclick = () => this.reset();
    return h("button", { type: "button", class: "quiet", onclick }, "Use no file");
  }

  #take(files) {
    const labelFiles = files.filter(({ name }) => /\.xml$/i.test(name));
    const [file, ...others] = files.filter((each) => !labelFiles.includes(each));
    if (others.length || labelFiles.length > 1) {
      const message = "Drop one data file at a time. An ARFF file may come with its XML.";
      fill(this.#trouble, failure({ message }));
      return;
    }
    fill(this.#trouble);
    this.#labelFile = labelFiles[0] ?? this.#labelFile;
    if (!file && !this.#upload) {
      this.#zone.show(this.#labelFile.name, "It names the labels. Now drop its ARFF file.");
      return;
    }
    if (file) this.#open(file);
    if (this.#labelFile) this.#upload.corrections.useLabelFile(this.#labelFile);
    this.#labelFile = null;
    this.#upload.read(file && new ChosenFile(file));
  }

  // The same name is most likely the same file, mended, so what was said about it holds.
  #open(file) {
    if (file.name !== this.#fileName) {
      this.#clear();
      this.#resetOffer();
      this.#fileName = file.name;
      this.#upload = new Upload(this.#api, this.#onRead);
      fill(this.#chosen, this.#upload.element);
    }
    this.#zone.show(file.name, `${bytes(file.size)} · drop or choose another to replace it`);
  }

  #clear() {
    this.#upload?.release();
    this.#upload = this.#earlier = this.#fileName = null;
    fill(this.#chosen);
  }

  #resetOffer() {
    for (const list of this.#offer.querySelectorAll("select")) list.value = "";
  }

  #offerEarlier(datasets) {
    const describe = (each) =>
      `${uploadName(each)} · ${count(each.n_rows, "row")} · ${when(each.created_at)}`;
    const choices = [["", "Choose…"], ...datasets.map((each) => [each.id, describe(each)])];
    const onchange = ({ target }) => {
      if (target.value) this.reuse(datasets.find(({ id }) => id === target.value));
    };
    const list = select({ onchange }, choices, this.#earlier?.id);
    const label = h("label", { class: "inline wrap muted" }, "Or use an earlier upload", list);
    fill(this.#offer, datasets.length > 0 && label);
  }
}
