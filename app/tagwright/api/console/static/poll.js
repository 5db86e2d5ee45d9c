// Asks again and again, for a page that shows something under way or waits for the service.

import { fill } from "./dom.js";
import { failure, notice } from "./widgets.js";

const PAUSE_MILLISECONDS = 700;
const AWAY = [0, 502, 503, 504];

const pause = () => new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));

/** Goes on while `update` returns true. A job outlives a restart of its server, and so does this. */
export async function poll({ api, signal }, address, update, trouble) {
  for (let again = true; again;) {
    await pause();
    try {
      again = update(await api.get(address, { signal }));
      fill(trouble);
    } catch (error) {
      if (signal.aborted) return;
      if (trouble.textContent !== error.message) fill(trouble, failure(error));
      again = ![401, 403, 404].includes(error.status);
    }
  }
}

/** Try `step` until the service answers, or the person leaves. `trouble` says so meanwhile. */
export async function persist(signal, trouble, step) {
  fill(trouble);
  for (;;) {
    try {
      await step();
      return void fill(trouble);
    } catch (error) {
      if (!AWAY.includes(error.status)) throw error;
      const text = "Your work is kept, and this goes on by itself when it is back.";
      if (!trouble.firstChild)
        fill(trouble, notice("warning", "The service does not answer.", text));
      await pause();
      signal.throwIfAborted();
    }
  }
}
