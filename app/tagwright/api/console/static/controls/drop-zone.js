// A place to drop or choose files.

import { h } from "../dom.js";

export class DropZone {
  #take;
  #title = h("strong");
  #note = h("small");

  /** `take(files)` gets an array of at least one. `name` is the file input's. */
  constructor({ name, title, note, compact = false }, take) {
    this.#take = take;
    const onchange = ({ target }) => {
      if (target.files.length) take([...target.files]);
      // Otherwise choosing the same file again would be no change.
      target.value = "";
    };
    const attributes = { type: "file", multiple: true, class: "unseen", "aria-label": name };
    const input = h("input", { ...attributes, onchange });
    this.element = h("label", { class: "drop" }, input, this.#title, this.#note);
    this.show(title, note, compact);
  }

  show(title, note, compact = true) {
    this.#title.textContent = title;
    this.#note.textContent = note;
    this.element.classList.toggle("filled", compact);
  }

  /** The whole page takes the drop, since a near miss would open the file in its place. */
  listen(signal) {
    for (const type of ["dragover", "dragleave", "drop"]) {
      const handle = (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        this.element.classList.toggle("over", type === "dragover");
        const files = [...event.dataTransfer.files];
        if (type === "drop" && files.length) this.#take(files);
      };
      addEventListener(type, handle, { signal });
    }
  }
}
