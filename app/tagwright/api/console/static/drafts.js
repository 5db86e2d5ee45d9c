// Work in progress, which outlasts a visit to another page until the tab is closed or reloaded.

export class Drafts extends Map {
  /** The draft whose name is the list `parts`, made by `start()` if there is none. */
  of(parts, start) {
    const key = JSON.stringify(parts);
    if (!this.has(key)) this.set(key, start());
    return this.get(key);
  }
}
