// Calls of the controller's API, which internal/controller/openapi.yaml describes.

import { setClock } from "./clock.js";
import { withQuery } from "./router.js";

const readTimeout = 15_000;
const writeTimeout = 60_000;

/** A failed call. Its status is 0 if no answer came. */
export class Problem extends Error {
  constructor(status, { reasonText, last }) {
    super(reasonText);
    Object.assign(this, { status, last });
  }

  /** Whether the same call may work in a moment. */
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** The address is relative, so that a proxy may serve the console below a path. */
export function address(path, query) {
  return withQuery(`api/v1${path}`, query);
}

export function get(path, query) {
  return call(address(path, query), { signal: AbortSignal.timeout(readTimeout) });
}

export function send(method, path, body = {}, headers = {}) {
  return call(address(path), {
    method, body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers }, signal: AbortSignal.timeout(writeTimeout),
  });
}

export function remove(path) {
  return call(address(path), { method: "DELETE", signal: AbortSignal.timeout(writeTimeout) });
}

export function sendCSV(method, path, file) {
  return call(address(path), { method, body: file, headers: { "Content-Type": "text/csv" } });
}

async function call(url, options) {
  let response, body;
  try {
    response = await fetch(url, { cache: "no-store", ...options });
    body = await response.text();
  } catch {
    throw new Problem(0, { reasonText: "The controller does not answer." });
  }
  setClock(response.headers.get("Date"));
  if (response.status === 204) return null;
  if (!response.headers.get("Content-Type")?.startsWith("application/json")) {
    throw new Problem(response.status, { reasonText: `Something other than the controller answered, with status ${response.status}.` });
  }
  if (!response.ok) throw new Problem(response.status, JSON.parse(body));
  return JSON.parse(body);
}
