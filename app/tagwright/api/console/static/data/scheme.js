// A model's tags: its scheme, with the tags of production that the scheme leaves out.

import { path } from "../api.js";

/** Maps and not objects, since a tag may have any name, such as `__proto__`. */
export class Scheme {
  constructor({ labels, groups, closed }, trained = []) {
    this.labels = new Map(Object.entries(labels));
    this.groups = new Map(Object.entries(groups));
    this.closed = closed;
    const aliases = new Set([...this.labels.values()].flatMap((entry) => entry.aliases ?? []));
    const unlisted = trained.filter((name) => !aliases.has(name));
    this.names = [...new Set([...this.labels.keys(), ...unlisted])];
  }

  static async load({ api, signal, model }) {
    const version = model.aliases.production ?? model.latest;
    const [described, info] = await Promise.all([
      api.get(path`models/${model.name}/scheme`, { signal }),
      version && api.get(path`models/${model.name}/versions/${version}`, { signal }),
    ]);
    return new Scheme(described, info?.labels);
  }

  /** Those that a row can be given. */
  get inUse() {
    const isAllowed = (name) => !this.closed || this.labels.has(name);
    return this.names.filter((name) => isAllowed(name) && !this.entry(name).retired);
  }

  entry(name) {
    return this.labels.get(name) ?? {};
  }

  /** A tag, and those that it implies. */
  lineage(name) {
    const { parent } = this.entry(name);
    return parent ? [name, ...this.lineage(parent)] : [name];
  }

  /** The tags that a row with this one cannot have. */
  rivals(name) {
    const exclusive = [...this.groups.values()].filter(
      (g) => g.max === 1 && g.labels.includes(name),
    );
    return exclusive.flatMap(({ labels }) => labels).filter((other) => other !== name);
  }

  update(name, fields) {
    this.labels.set(name, { ...this.entry(name), ...fields });
  }

  /** Make `name` another name of `into`. That renames it if there is no such tag yet. */
  merge(name, into) {
    const [old, kept] = [this.entry(name), this.labels.get(into)];
    const aliases = new Set([...(kept?.aliases ?? []), ...(old.aliases ?? []), name]);
    aliases.delete(into);
    this.labels.delete(name);
    this.labels.set(into, { ...(kept ?? old), aliases: [...aliases] });
    for (const [child, { parent }] of this.labels) {
      if (parent === name) this.update(child, { parent: child === into ? old.parent : into });
    }
    for (const group of this.groups.values()) {
      group.labels = [...new Set(group.labels.map((own) => (own === name ? into : own)))];
    }
  }

  toJSON() {
    const [labels, groups] = [this.labels, this.groups].map((map) => Object.fromEntries(map));
    return { labels, groups, closed: this.closed };
  }
}
