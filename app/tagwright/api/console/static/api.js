// The one way to the service: its public API, with a key when it asks for one.

const STORED_KEY = "tagwright.key";

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Tags a template, and escapes each value put in it as one part of an address. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export class Api extends EventTarget {
  #askForKey;
  #asking = null;

  /** `askForKey(reason)` resolves to a key, or to null if the person declines. */
  constructor(askForKey) {
    super();
    this.#askForKey = askForKey;
  }

  get key() {
    return sessionStorage.getItem(STORED_KEY);
  }

  set key(value) {
    if (value) sessionStorage.setItem(STORED_KEY, value);
    else sessionStorage.removeItem(STORED_KEY);
    this.dispatchEvent(new Event("keychange"));
  }

  get(address, options) {
    return this.request("GET", address, undefined, options);
  }

  post(address, body, options) {
    return this.request("POST", address, body, options);
  }

  /** With `mayBeForbidden`, a key of too low a role is an error rather than a reason to ask. */
  async request(method, address, body, { signal, mayBeForbidden = false } = {}) {
    for (;;) {
      const key = this.key;
      const response = await send(method, address, body, key, signal);
      if (response.ok) return response.status === 204 ? null : response.json();
      const error = await refusal(response);
      const needsKey = error.status === 401 || (error.status === 403 && key && !mayBeForbidden);
      if (!needsKey || (this.key === key && !(await this.#newKey(key, error.status)))) throw error;
    }
  }

  // Requests that are refused together share one question.
  async #newKey(refused, status) {
    const reason = status === 403 ? "role" : refused ? "unknown" : "missing";
    this.#asking ??= this.#askForKey(reason).finally(() => (this.#asking = null));
    const key = await this.#asking;
    if (key) this.key = key;
    return key;
  }
}

async function send(method, address, body, key, signal) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (body !== undefined && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  try {
    return await fetch(address, { method, headers, body, signal, cache: "no-store" });
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new ApiError("The service does not answer. Check that it is running.", 0);
  }
}

async function refusal(response) {
  const problem = await response.json().catch(() => null);
  const detail = problem?.detail ?? `The service answered with status ${response.status}.`;
  return new ApiError(detail, response.status);
}
