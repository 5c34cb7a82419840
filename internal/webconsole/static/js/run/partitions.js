// A step's partitions as a grid, a page at a time, with the runs of the chosen one.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, elapsed, plural } from "../format.js";
import { go, href } from "../router.js";
import { choice, field } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { attempt, notify } from "../ui/notice.js";
import { empty, facts, pager, runLink, when } from "../ui/parts.js";
import { badge, lookOf } from "../ui/status.js";
import { table } from "../ui/table.js";

const pageSize = 200;
const searchSize = 1000;

export const partitionedSteps = (run) => run.steps.filter((step) => step.partitions.total > 1 || step.mode.includes("partition"));

export async function partitions(run, query) {
  const steps = partitionedSteps(run).filter((step) => step.partitions.total > 0);
  const step = steps.find(({ name }) => name === query.step) ?? steps.find(({ status }) => status !== "COMPLETED") ?? steps[0];
  if (!step) return h("div.card", empty("grid", "No partitioned step has begun", ["A step is split by its key ", h("code", "partition"), "."]));

  const { total, completed, parked } = step.partitions;
  const index = Math.min(Math.max(Number.parseInt(query.index, 10) || 0, 0), total - 1);
  const from = index - (index % pageSize);
  const source = `/executions/${run.execution}`;
  const path = `/runs/${run.execution}/partitions`;
  const link = (index) => href(path, { step: step.name, index });
  const [page, runs] = await Promise.all([
    get(`${source}/partitions`, { step: step.name, from, limit: pageSize }),
    get(`${source}/runs`, { step: step.name, partition: index }),
  ]);
  const chosen = page.find((partition) => partition.index === index);

  const jump = (event) => {
    event.preventDefault();
    location.hash = link(event.target.elements.index.value);
  };
  const seek = () => attempt(async () => {
    const found = await nextUnfinished(source, step, index);
    if (found) location.hash = link(found.index);
    else notify("Every partition is completed.");
  });
  return [
    h("form.filters", { "aria-label": "Find a partition", onsubmit: jump },
      steps.length > 1 && choice("Step", { name: "step", value: step.name, onchange: ({ target }) => go(path, { step: target.value }) }, steps.map(({ name }) => [name, name])),
      total > pageSize && [field("Go to number", { name: "index", type: "number", min: 0, max: total - 1, required: true }), h("button", { type: "submit" }, "Go")],
      total > pageSize && completed < total && h("button", { key: "seek", type: "button", onclick: seek }, "Next not completed")),
    h("section.card",
      h("div.title", h("h2", step.name), h("span.muted", `${count(completed)} of ${plural(total, "partition")} completed`, parked > 0 && `, ${count(parked)} parked`)),
      grid(page, index, link),
      legend(page, total > pageSize && `Numbers ${count(from)} to ${count(from + page.length - 1)}:`)),
    pager(["Previous", from > 0 && link(from - pageSize)], ["Next", from + pageSize < total && link(from + pageSize)]),
    chosen && detail(chosen, runs),
  ];
}

/** Looks from after the index to the end, and then from the start. */
async function nextUnfinished(source, step, index) {
  for (const [start, end] of [[index + 1, step.partitions.total], [0, index + 1]]) {
    for (let from = start; from < end; from += searchSize) {
      const found = (await get(`${source}/partitions`, { step: step.name, from, limit: searchSize })).find(({ status }) => status !== "COMPLETED");
      if (found) return found;
    }
  }
  return null;
}

/** The grid is one stop for the Tab key, and the arrow keys move within it. */
function grid(page, chosen, link) {
  return h("div.grid", { class: page.length <= 64 && "roomy", role: "group", "aria-label": "Partitions. The arrow keys move, and Enter shows one.", onkeydown: moveFocus },
    page.map(({ index, name, status }) => {
      const { label, shape, tone } = lookOf(status);
      const title = `${index}, ${name}: ${label}`;
      return h("a.cell", { key: index, class: tone, href: link(index), title, "aria-label": title, tabindex: index === chosen ? 0 : -1, "aria-current": index === chosen && "true" }, icon(shape));
    }));
}

function moveFocus(event) {
  const cells = [...event.currentTarget.children];
  const at = cells.indexOf(event.target);
  const columns = cells.filter((cell) => cell.offsetTop === cells[0].offsetTop).length;
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, ArrowUp: at - columns, ArrowDown: at + columns, Home: 0, End: cells.length - 1 }[event.key];
  if (to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  cells[to]?.focus();
}

function legend(page, range) {
  return h("p.legend", range && h("span.muted", range), [...Map.groupBy(page, ({ status }) => status)].map(([status, all]) =>
    h("span.badges", { key: status }, badge(status), count(all.length))));
}

function detail(partition, runs) {
  const counts = ["read", "written", "filtered", "skipped", "parked", "retries"]
    .filter((name) => partition[name] > 0).map((name) => `${count(partition[name])} ${name}`);
  return h("section.card.chosen", h("h2", partition.name),
    facts([["Number", String(partition.index)], ["Status", badge(partition.status)], ["Records", counts.join(" · ")],
      ["Reason", partition.reasonText && h("span.verbatim", partition.reasonText)]]),
    runs.length === 0 ? h("p.more", "It has not run yet.") : table("Its runs", runs, (run) => run.started, [
      ["Ran on", (run) => h("span.lead", run.slave || "the master"), "text"],
      ["Status", (run) => badge(run.status)],
      ["Started", (run) => when(run.started)],
      ["Took", elapsed, "number"],
      ["In run", (run) => runLink(run.execution)],
      ["Reason", (run) => run.reasonText && h("p.verbatim", run.reasonText), "wide"],
    ]));
}
