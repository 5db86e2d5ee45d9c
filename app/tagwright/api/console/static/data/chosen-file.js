// A file that the person chose, which can change on disk before it is sent.

const SAMPLE_BYTES = 2 ** 16;

export class ChosenFile {
  #sample;

  constructor(file) {
    this.file = file;
    this.name = file.name;
    this.#sample = sample(file);
  }

  /** Throws if it has changed. To a browser's `fetch`, that looks like a service that is down. */
  async check() {
    const [first, now] = await Promise.all([this.#sample, sample(this.file)]);
    if (first === null) throw new Error(`${this.name} cannot be opened. Is it a folder?`);
    if (first !== now) {
      throw new Error(`${this.name} has changed or moved since you chose it. Drop it in again.`);
    }
  }
}

// Chromium refuses to read a file that has changed. Firefox reads on, up to the old length.
async function sample(file) {
  const ends = [file.slice(0, SAMPLE_BYTES), file.slice(-SAMPLE_BYTES)];
  try {
    return (await Promise.all(ends.map((end) => end.text()))).join("");
  } catch {
    return null;
  }
}
