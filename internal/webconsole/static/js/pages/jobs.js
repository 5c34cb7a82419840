// The first page: what needs someone, what runs, and what can be started.

import { get } from "../api.js";
import { now } from "../clock.js";
import { h } from "../dom.js";
import { count, elapsed } from "../format.js";
import { askToStart } from "../forms/launch.js";
import { paceOf, stepMeter } from "../run/pace.js";
import { action, ago, card, empty, heading, jobLink, parameterList, runLink } from "../ui/parts.js";
import { hasParked, isHalted, isNewest, isRunning, runBadge } from "../ui/status.js";
import { table } from "../ui/table.js";

const week = 7 * 24 * 3600_000;
const mostFailures = 25;
const mostShown = 10;

const needsAttention = (run) => run && isNewest(run) && (isHalted(run) || (run.status === "COMPLETED" && hasParked(run)));

export async function jobsPage() {
  // Recent failures are listed too, so that tonight's success does not hide last night's failure.
  const [jobs, running, failed] = await Promise.all([
    get("/jobs"),
    get("/executions", { running: true, limit: 1000 }),
    get("/executions", { status: "FAILED", limit: mostFailures }),
  ]);
  const candidates = [...jobs.map((job) => job.last), ...failed.filter((run) => Date.parse(run.started) > now() - week)];
  const troubled = [...new Map(candidates.filter(needsAttention).map((run) => [run.execution, run])).values()].sort((a, b) => b.execution - a.execution);
  const state = [
    running.length ? `${count(running.length)} running.` : "Nothing is running.",
    troubled.length ? `${count(troubled.length)} ${troubled.length === 1 ? "needs" : "need"} attention.` : "Nothing needs attention.",
  ];
  return {
    title: "Jobs",
    pause: 2000,
    view: [
      heading("Jobs", { below: state.join(" ") }),
      troubled.length > 0 && card("Needs attention", h("ul.runs", troubled.slice(0, mostShown).map(troubledRun)),
        troubled.length > mostShown && h("p.more", "The older ones are in the ", h("a", { href: "#/history" }, "history"), ".")),
      running.length > 0 && card("Running now", h("ul.runs", running.map(runningRun))),
      card("All jobs", jobs.length > 0
        ? jobTable(jobs)
        : empty("list", "There are no jobs yet", ["Put a job file into the folder that ", h("code", "master serve --jobs"), " names."])),
    ],
  };
}

function runItem(run, time, ...detail) {
  return h("li", { key: run.execution },
    h("div.what", h("div.title", h("span.lead", runLink(run.execution, `${run.job} #${run.execution}`)), runBadge(run)), parameterList(run.parameters)),
    h("div.how", detail),
    h("div.muted", time));
}

function troubledRun(run) {
  return runItem(run, run.ended && ago(run.ended), h("p.verbatim.clamped", run.reasonText));
}

function runningRun(run) {
  return runItem(run, elapsed(run), run.steps.filter(isRunning).map((step) =>
    h("div.pace", { key: step.name }, h("p", h("strong", step.name), paceOf(step)), stepMeter(step))));
}

function jobTable(jobs) {
  return table("Jobs", jobs, (job) => `${job.name} ${job.file}`, [
    ["Job", (job) => [
      h("span.lead", jobLink(job.name)),
      job.description && h("p.muted", job.description),
      job.error ? h("p.verbatim.error", `Its file is broken: ${job.error}`) : !job.startable && h("p.muted", "It is not in the jobs folder."),
    ], "main"],
    ["Last run", ({ last }) => (last ? h("span.badges", runBadge(last), runLink(last.execution)) : h("span.muted", "Never"))],
    ["Started", ({ last }) => last && ago(last.started)],
    ["Took", ({ last }) => last && elapsed(last), "number"],
    ["Written", ({ last }) => last && count(last.written), "number"],
    ["Controls", (job) => job.startable && action("Start", () => askToStart(job), { shape: "play", of: job.name }), "controls"],
  ]);
}
