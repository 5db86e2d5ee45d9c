// Asks again and again, for a page that shows something under way.

import { fill } from "./dom.js";
import { failure } from "./widgets.js";

const PAUSE_MILLISECONDS = 700;

/** Goes on while `update` returns true. A job outlives a restart of its server, and so does this. */
export async function poll({ api, signal }, address, update, trouble) {
  for (let again = true; again;) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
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
