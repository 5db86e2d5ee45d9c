// Work in progress, which outlasts a visit to another page until the tab is closed.

const PREFIX = "tagwright.draft.";

export class Drafts extends Map {
  /** The draft whose name is the list `parts`, made by `start()` if there is none. */
  of(parts, start) {
    const key = JSON.stringify(parts);
    if (!this.has(key)) this.set(key, start());
    return this.get(key);
  }

  /** The same for a draft of plain values, which outlasts a reload as it was last saved. */
  saved(parts, start) {
    return this.of(parts, () => JSON.parse(sessionStorage.getItem(PREFIX + parts)) ?? start());
  }

  save(parts) {
    try {
      sessionStorage.setItem(PREFIX + parts, JSON.stringify(this.get(JSON.stringify(parts))));
    } catch {
      // It is too large. An older state must not come back in its place.
      sessionStorage.removeItem(PREFIX + parts);
    }
  }

  clear() {
    super.clear();
    for (const key of Object.keys(sessionStorage)) {
      if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
    }
  }
}
