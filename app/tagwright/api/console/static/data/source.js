// The choice of rows: a new file, or one that was uploaded before.

import { path } from "../api.js";
import { DropZone } from "../controls/drop-zone.js";
import { fill, h } from "../dom.js";
import { bytes, count, when } from "../format.js";
import { card, failure, select, stack } from "../widgets.js";
import { ChosenFile } from "./chosen-file.js";
import { inPageWords } from "./options.js";
import { reading } from "./reading.js";
import { Upload } from "./upload.js";

const MOST_OFFERED = 20;
const DELETED = "That upload has been deleted. Drop its file in again: your settings are kept.";
const ZONE = {
  name: "Data file",
  title: "Drop a file here, or choose one",
  note: "CSV, TSV, Excel, Parquet, JSON, ARFF (with its XML), svmlight, NumPy or MATLAB",
};

export const uploadName = ({ filename }) => filename ?? "Rows sent to the API";

export class Source {
  #api;
  #options;
  #compact;
  #zone;
  #offer = h("div");
  #trouble = h("div");
  #chosen = stack();
  #upload = null;
  #fileName = null;
  #labelFile = null;
  #earlier = null;

  /** `onRead(dataset)` is told whenever there is a new reading. */
  constructor(api, { compact = false, labelsRequired = true, onRead = () => {} } = {}) {
    [this.#api, this.#options, this.#compact] = [api, { labelsRequired, onRead }, compact];
    this.#zone = new DropZone({ ...ZONE, compact }, (files) => this.#take(files));
    this.element = stack(this.#zone.element, this.#trouble, this.#offer, this.#chosen);
  }

  /** Call on each visit. */
  async enter(signal) {
    this.#zone.listen(signal);
    const listing = await this.#api.find(`datasets?limit=${MOST_OFFERED}`, { signal });
    this.#offerEarlier(listing?.datasets ?? []);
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
    this.#options.onRead(dataset);
  }

  require() {
    if (!this.#upload && !this.#earlier) throw new Error("Choose a file of rows first.");
  }

  /** Resolves to the job that `submit(id)` queues for the chosen rows. */
  use(submit) {
    return this.#request(() => this.#upload.use(submit), submit);
  }

  /** Send the chosen rows with other `fields`. A new file leaves no upload behind. */
  post(address, fields) {
    return this.#request(
      () => this.#upload.post(address, fields),
      (dataset) => this.#api.post(address, { ...fields, dataset }),
    );
  }

  reportDeleted() {
    fill(this.#trouble, failure({ message: DELETED }));
  }

  async #request(withFile, withUpload) {
    this.require();
    const id = this.#earlier?.id;
    try {
      return await (id ? withUpload(id) : withFile());
    } catch (error) {
      const isGone = id && error.status === 404 && !(await this.#api.find(path`datasets/${id}`));
      error.message = isGone ? DELETED : inPageWords(error.message);
      throw error;
    }
  }

  /** Take the choice back. */
  reset() {
    this.#clear();
    this.#resetOffer();
    this.#zone.show(ZONE.title, ZONE.note, this.#compact);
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
      this.#zone.show(this.#labelFile.name, "It names the tags. Now drop its ARFF file.");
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
      this.#upload = new Upload(this.#api, this.#options);
      fill(this.#chosen, this.#upload.element);
    }
    this.#zone.show(file.name, `${bytes(file.size)} · drop or choose another to replace it`);
  }

  #clear() {
    this.#upload = this.#earlier = this.#fileName = null;
    fill(this.#chosen);
    fill(this.#trouble);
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
