// One reviewer's way through a model's queue. All of it outlasts a reload.

import { path } from "../../api.js";
import { TagChoice } from "../../controls/tag-choice.js";

// Few, since the rows of a reviewer who walks away are kept from the others until the hold ends.
const BATCH = 5;
// A little under the service's 15 minutes, after which another reviewer may have the row.
const HOLD_MILLISECONDS = 14 * 60 * 1000;
const MOST_UNDONE = 20;
const MOST_RECENT = 200;

export class Session {
  #api;
  #address;
  #state;

  constructor({ api, drafts, caller, model }) {
    const name = ["review", model.name, caller.name];
    [this.#api, this.#address] = [api, path`models/${model.name}`];
    const start = () => ({ rows: [], past: [], recent: [], waiting: 0, nSaved: 0 });
    this.#state = drafts.saved(name, start);
    this.keep = () => drafts.save(name);
  }

  /** {id, inputs, suggested, draft}, or undefined when the queue is empty. */
  get row() {
    return this.#state.rows[0];
  }

  get last() {
    return this.#state.past.at(-1);
  }

  /** The tags that this reviewer has given, the latest first. */
  get recent() {
    return this.#state.recent;
  }

  get nHeld() {
    return this.#state.rows.filter((row) => Date.now() < row.heldUntil).length;
  }

  get tally() {
    const { nSaved, waiting, rows } = this.#state;
    return { nSaved, nLeft: waiting + rows.length };
  }

  /** Make sure that there is a row, if the queue has any. One that was worked on always stays. */
  async refill() {
    const state = this.#state;
    state.rows = state.rows.filter((row) => row.isTouched || Date.now() < row.heldUntil);
    if (!state.rows.length) {
      const { rows, waiting } = await this.#api.post(`${this.#address}/queue/next`, {
        limit: BATCH,
      });
      const heldUntil = Date.now() + HOLD_MILLISECONDS;
      // The reason is dropped: a spot check must look like any other row, or it would be no sample.
      const hold = ({ id, inputs, suggested }) => ({
        id,
        inputs,
        suggested,
        heldUntil,
        draft: TagChoice.draft(suggested),
      });
      Object.assign(state, { rows: rows.map(hold), waiting });
    }
    this.keep();
  }

  touch() {
    this.row.isTouched = true;
    this.keep();
  }

  async save(labels) {
    const [state, row] = [this.#state, this.row];
    const body = { ids: [row.id], labels: [labels] };
    const { change } = await this.#api.post(`${this.#address}/feedback`, body);
    state.recent = [...new Set([...labels, ...state.recent])].slice(0, MOST_RECENT);
    state.nSaved += 1;
    this.#pass(row, change);
  }

  async skip() {
    const { row } = this;
    await this.#api.post(`${this.#address}/queue/skip`, { ids: [row.id] });
    this.#pass(row, null);
  }

  /** Take back the last row's judgement, and return to the row as it was left. */
  async undo() {
    const { row, change } = this.last;
    if (change != null) {
      await this.#api.delete(`${this.#address}/changes/${change}`);
      this.#state.nSaved -= 1;
    }
    this.#state.past.pop();
    this.#state.rows = [row, ...this.#state.rows.filter(({ id }) => id !== row.id)];
    this.touch();
  }

  #pass(row, change) {
    const state = this.#state;
    state.rows = state.rows.filter((own) => own !== row);
    state.past = [...state.past, { row, change }].slice(-MOST_UNDONE);
    this.keep();
  }
}
