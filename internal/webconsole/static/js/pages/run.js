// One execution: how it stands, what to press, and a tab of detail.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, elapsed } from "../format.js";
import { href } from "../router.js";
import { advice } from "../run/advice.js";
import { controls } from "../run/controls.js";
import { overview } from "../run/overview.js";
import { partitionedSteps, partitions } from "../run/partitions.js";
import { rejects } from "../run/rejects.js";
import { announce } from "../ui/notice.js";
import { heading, when } from "../ui/parts.js";
import { isRunning, lookOf, runBadge } from "../ui/status.js";

const tabs = { overview, partitions, rejects };

export async function runPage(query, id, tab = "overview") {
  const run = await get(`/executions/${id}`);
  const detail = await tabs[tab](run, query);
  const name = `${run.job} #${run.execution}`;
  const status = lookOf(run.status).label;
  announce(`${name}: ${status}`);
  return {
    key: `run ${id}`,
    title: `${status}: ${name}`,
    pause: isRunning(run) ? 1000 : 5000,
    view: [
      heading([run.job, " ", h("span.muted", `#${run.execution}`)], {
        beside: runBadge(run),
        below: ["Started ", when(run.started), isRunning(run) ? ` · ${elapsed(run)} so far` : ` · took ${elapsed(run)}`, run.launchedBy && ` · by ${run.launchedBy}`],
        actions: controls(run),
      }),
      advice(run),
      counts(run),
      tabBar(run, tab),
      h("div.stack", { key: tab }, detail),
    ],
  };
}

function counts(run) {
  const all = [["Read", run.read], ["Written", run.written], ["Filtered", run.filtered], ["Skipped", run.skipped, true], ["Parked", run.parked, true]];
  return h("dl.counts", all.map(([name, n, unwanted]) =>
    h("div", { key: name, class: n === 0 ? "none" : unwanted && "warn" }, h("dt", name), h("dd", count(n)))));
}

function tabBar(run, current) {
  const link = (tab, label, n) => h("a", { key: tab, href: href(`/runs/${run.execution}${tab === "overview" ? "" : `/${tab}`}`), "aria-current": tab === current && "page" },
    label, n > 0 && h("span.tag", count(n)));
  return h("nav.tabs", { "aria-label": "This run" },
    link("overview", "Overview"),
    link("partitions", "Partitions", partitionedSteps(run).reduce((sum, step) => sum + step.partitions.total, 0)),
    link("rejects", "Rejects", run.skipped + run.parked));
}
