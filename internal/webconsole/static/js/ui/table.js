// Tables. On a narrow screen each row becomes a block, and the roles keep it a table to screen readers.

import { get } from "../api.js";
import { h } from "../dom.js";
import { href } from "../router.js";
import { pager } from "./parts.js";

const pageSize = 50;

/** A column is [title, the cell of a row, class]. */
export function table(label, rows, keyOf, columns) {
  return h("table", { role: "table", "aria-label": label },
    h("thead", h("tr", { role: "row" }, columns.map(([title, , kind]) =>
      h("th", { key: title, role: "columnheader", scope: "col", class: kind }, kind === "controls" ? h("span.unseen", title) : title)))),
    h("tbody", rows.map((row) => h("tr", { key: keyOf(row), role: "row" }, columns.map(([title, cell, kind]) =>
      h("td", { key: title, role: "cell", class: kind, "data-title": title }, cell(row)))))));
}

/** Loads a page of a list that runs from the newest back, with the links to other pages. */
export async function newestFirst(source, filter, path, query, idOf) {
  const found = await get(source, { ...filter, before: query.before, limit: pageSize + 1 });
  const rows = found.slice(0, pageSize);
  return {
    rows,
    pages: pager(
      ["Newest", query.before && href(path, { ...query, before: "" })],
      ["Older", found.length > pageSize && href(path, { ...query, before: idOf(rows.at(-1)) })]),
  };
}
