// The record of what operators and controllers have done.

import { h } from "../dom.js";
import { capital } from "../format.js";
import { empty, heading, jobLink, runLink, when } from "../ui/parts.js";
import { badge } from "../ui/status.js";
import { newestFirst, table } from "../ui/table.js";

export async function actionsPage(query) {
  const { rows, pages } = await newestFirst("/audit", {}, "/actions", query, (entry) => entry.id);
  return {
    title: "Actions",
    pause: 5000,
    view: [
      heading("Actions", { below: "Who did what, here, on the command line or by a plan." }),
      h("div.card", rows.length > 0 ? actionTable(rows) : empty("list", "Nothing has been done yet", "Every start, stop and change will be listed here.")),
      pages,
    ],
  };
}

function actionTable(entries) {
  return table("Actions", entries, (entry) => entry.id, [
    ["Action", (entry) => [
      h("span.lead", capital(entry.action), " ", entry.execution ? runLink(entry.execution, `${entry.job ?? "run"} #${entry.execution}`) : entry.job && jobLink(entry.job)),
      entry.detail && h("p.muted", h("code", entry.detail)),
      entry.reasonText && h("p.verbatim", entry.reasonText),
    ], "main"],
    ["Outcome", (entry) => badge(entry.outcome)],
    ["When", (entry) => when(entry.at)],
    ["Who", (entry) => entry.actor, "text"],
    ["From", (entry) => h("span.muted", entry.source), "text"],
  ]);
}
