// A run's first tab: its steps, flow, messages, totals and details.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, decimal, plural } from "../format.js";
import { href } from "../router.js";
import { icon } from "../ui/icons.js";
import { card, empty, facts, jobLink, when } from "../ui/parts.js";
import { badge, isRunning } from "../ui/status.js";
import { rateChart } from "./chart.js";
import { flowChart } from "./flow.js";
import { paceOf, stepMeter } from "./pace.js";

// A run's flow never changes, so the last one is kept.
let known = {};

async function flowOf({ execution }) {
  if (known.execution !== execution || known.items.length === 0) known = { execution, items: await get(`/executions/${execution}/flow`) };
  return known.items;
}

export async function overview(run) {
  const [flow, series] = await Promise.all([flowOf(run), get(`/executions/${run.execution}/samples`)]);
  const samplesOf = (step) => series.find((one) => one.step === step.name)?.samples ?? [];
  const parameters = Object.entries(run.parameters);
  return h("div.columns",
    card("Steps", run.steps.length > 0
      ? h("ol.steps", run.steps.map((step) => stepItem(run, step, samplesOf(step))))
      : empty("clock", "No step has begun")),
    h("div.beside", flow.length > 0 && card("Flow", flowChart(flow, run))),
    h("div.halves",
      totals(run),
      messages(run),
      parameters.length > 0 && card("Parameters", facts(parameters.map(([name, value]) => [name, value === "" ? h("span.muted", "empty") : h("code.verbatim", value)]))),
      card("Details", details(run))));
}

function stepItem(run, step, samples) {
  const { total, completed } = step.partitions;
  const counts = ["read", "written", "filtered", "skipped", "parked", "retries"].filter((name) => step[name] > 0);
  return h("li", { key: step.name },
    h("div.title", h("h3", step.name), badge(step.status), paceOf(step)),
    step.status !== "COMPLETED" && stepMeter(step),
    h("p.figures",
      counts.map((name) => h("span", { key: name }, h("strong", count(step[name])), ` ${name}`)),
      total > 1 && h("a", { href: href(`/runs/${run.execution}/partitions`, { step: step.name }) }, `${count(completed)} of ${plural(total, "partition")}`),
      h("span", [step.mode, step.guarantee].filter(Boolean).join(", "))),
    step.reasonText && !run.reasonText.includes(step.reasonText) && h("pre", step.reasonText),
    rateChart(samples));
}

function totals(run) {
  const all = Object.entries(run.totals).map(([name, value]) => [name, decimal(value)]);
  return all.length > 0 && card("Totals",
    h("div.totals", facts(all)),
    run.moreTotals && h("p.more", "There were more totals than a job keeps."));
}

function messages(run) {
  return run.messages.length > 0 && card("Messages",
    h("ul.messages", run.messages.map(({ text, warning }) =>
      h("li", { class: warning ? "warn" : "idle" }, icon(warning ? "warning" : "info"), h("span.verbatim", warning && h("span.unseen", "Warning: "), text)))),
    run.unlistedMessages > 0 && h("p.more", `The log has ${plural(run.unlistedMessages, "more message")}.`));
}

function details(run) {
  return facts([
    ["Job", jobLink(run.job)],
    ["Instance", [h("a", { href: href("/history", { instance: run.instance }) }, `Number ${run.instance}`), `, attempt ${run.attempt}`, run.rerun && `, rerun ${run.rerun}`]],
    ["Ended", run.ended && when(run.ended)],
    ["Exit status", !isRunning(run) && run.exitStatus && h("code", run.exitStatus)],
    ["Master", run.host],
    ["Commits", count(run.commits)],
    ["Ignored lines", run.ignoredLines > 0 && count(run.ignoredLines)],
  ]);
}
