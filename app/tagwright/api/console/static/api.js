// The one way to the service: its public API, with a key when it asks for one.

const STORED_KEY = "tagwright.key";
const PAGE = 100;
const ROLES = ["predict", "feedback", "review", "admin"];

export class ApiError extends Error {
  /** `status` is 0 if no reply came. `problem` is the reply's problem document. */
  constructor(message, status, problem = {}) {
    super(message);
    this.status = status;
    this.problem = problem;
  }

  /** Whether the service is known to have done nothing. */
  get isRefusal() {
    return this.status >= 400 && this.status < 500;
  }
}

/** `crypto.randomUUID` would do, but browsers offer it only at secure addresses. */
export function randomId() {
  const halves = crypto.getRandomValues(new Uint32Array(2));
  return Array.from(halves, (half) => half.toString(16).padStart(8, "0")).join("");
}

/** Tags a template, and escapes each value put in it as one part of an address. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export class Api extends EventTarget {
  #askForKey;
  #asking = null;
  #unanswered = new Map();
  #caller = null;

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
    this.#caller = null;
    this.dispatchEvent(new Event("keychange"));
  }

  /** The key's {name, role, models}, and `may(role)`. It decides what is shown, and no more. */
  async caller(options) {
    const known = (this.#caller ??= await this.get("keys/me", options));
    return { ...known, may: (role) => ROLES.indexOf(known.role) >= ROLES.indexOf(role) };
  }

  get(address, options) {
    return this.request("GET", address, undefined, options);
  }

  post(address, body, options) {
    return this.request("POST", address, body, options);
  }

  put(address, body) {
    return this.request("PUT", address, body);
  }

  delete(address) {
    return this.request("DELETE", address);
  }

  /** Like `get`, but null for what is not there or not for this key. */
  async find(address, options) {
    try {
      return await this.get(address, { ...options, mayBeForbidden: true });
    } catch (error) {
      if ([403, 404].includes(error.status)) return null;
      throw error;
    }
  }

  /** Queue a job. Until a request is answered, a repeat of it gets the same job. */
  async submit(address, body) {
    const request = JSON.stringify([address, body]);
    const key = this.#unanswered.get(request) ?? randomId();
    this.#unanswered.set(request, key);
    const job = await this.post(address, body, { headers: { "Idempotency-Key": key } });
    this.#unanswered.delete(request);
    return job;
  }

  /** Every item of a paged list, whose reply has them under the list's own name. */
  async all(name, options) {
    const items = [];
    for (;;) {
      const page = await this.get(`${name}?limit=${PAGE}&offset=${items.length}`, options);
      items.push(...page[name]);
      if (!page[name].length || items.length >= page.total) return items;
    }
  }

  /** With `mayBeForbidden`, a key of too low a role is an error rather than a reason to ask. */
  async request(method, address, body, { mayBeForbidden = false, as = "json", ...options } = {}) {
    let offered = null;
    for (;;) {
      const stored = this.key;
      const key = offered ?? stored;
      const response = await send(method, address, body, key, options);
      const isTooLow = response.status === 403 && Boolean(key);
      // A new key is kept once it has worked, so that a slip never costs the one that did.
      if (offered && response.status !== 401 && !(isTooLow && stored)) this.key = offered;
      if (response.ok) return response.status === 204 ? null : response[as]();
      const error = await refusal(response);
      if (response.status !== 401 && (!isTooLow || mayBeForbidden)) throw error;
      if (!offered && this.key !== stored) continue;
      offered = await this.#newKey(key, error.status);
      if (!offered) throw error;
    }
  }

  // Requests that are refused together share one question.
  #newKey(refused, status) {
    let reason = refused ? "unknown" : "missing";
    if (status === 403) reason = "role";
    this.#asking ??= this.#askForKey(reason).finally(() => (this.#asking = null));
    return this.#asking;
  }
}

async function send(method, address, body, key, options) {
  const headers = { ...options.headers };
  if (key) headers.Authorization = `Bearer ${key}`;
  if (body !== undefined && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  try {
    return await fetch(address, { ...options, method, headers, body, cache: "no-store" });
  } catch (error) {
    if (options.signal?.aborted) throw error;
    throw new ApiError("The service does not answer. Check that it is running.", 0);
  }
}

async function refusal(response) {
  const problem = (await response.json().catch(() => null)) ?? {};
  const detail = problem.detail ?? `The service answered with status ${response.status}.`;
  return new ApiError(detail, response.status, problem);
}
