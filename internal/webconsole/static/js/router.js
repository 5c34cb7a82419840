// The console's addresses, such as #/history?job=ledger. All that a page shows follows from its address.

/** Leaves out the values that are empty. */
export function withQuery(path, query = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== "")));
  return search ? `${path}?${search}` : path;
}

export function href(path, query) {
  return withQuery(`#${path}`, query);
}

export function go(path, query) {
  location.hash = href(path, query);
}

export function currentRoute() {
  const [, path, search] = location.hash.match(/^#?([^?]*)(.*)$/s);
  return { path: path || "/", query: Object.fromEntries(new URLSearchParams(search)) };
}
