// All executions, newest first. The filters and the page are in the address.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, elapsed } from "../format.js";
import { go } from "../router.js";
import { choice, field } from "../ui/form.js";
import { empty, heading, parameterList, runLink, when } from "../ui/parts.js";
import { lookOf, runBadge, runStatuses } from "../ui/status.js";
import { newestFirst, table } from "../ui/table.js";

export async function historyPage(query) {
  const { job, status, instance } = query;
  const filter = { job, status, instance, since: midnight(query.from, 0), until: midnight(query.to, 1) };
  const [jobs, { rows, pages }] = await Promise.all([get("/jobs"), newestFirst("/executions", filter, "/history", query, (run) => run.execution)]);
  const filtered = Object.values(filter).some(Boolean);
  return {
    title: "History",
    pause: 3000,
    view: [
      heading("History", { below: instance ? `The runs of instance ${instance}.` : "Every run, newest first." }),
      filters(query, jobs, filtered),
      h("div.card", rows.length > 0 ? runTable(rows)
        : filtered ? empty("list", "No run matches these filters") : empty("list", "Nothing has run yet", h("a", { href: "#/" }, "Go to the jobs"))),
      pages,
    ],
  };
}

/** The start of a day in the browser's zone, or of a later one. */
function midnight(day, daysLater) {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return date.toJSON();
}

function filters(query, jobs, filtered) {
  const onchange = ({ currentTarget: form, target }) => {
    // A year passes through 0002 and 0020 as it is typed.
    if (target.validity.valid) go("/history", { instance: query.instance, ...Object.fromEntries(new FormData(form)) });
  };
  const names = [...new Set([...jobs.map((job) => job.name), query.job].filter(Boolean))];
  const day = (label, name) => field(label, { name, type: "date", min: "2000-01-01", max: "2199-12-31", value: query[name] ?? "" });
  return h("form.filters", { role: "search", "aria-label": "Filters", onchange, onsubmit: (event) => event.preventDefault() },
    choice("Job", { name: "job", value: query.job ?? "" }, [["", "All jobs"], ...names.map((name) => [name, name])]),
    choice("Status", { name: "status", value: query.status ?? "" }, [["", "Any status"], ...runStatuses.map((status) => [status, lookOf(status).label])]),
    day("From", "from"),
    day("To", "to"),
    filtered && h("a.button.plain", { href: "#/history" }, "Clear filters"));
}

function runTable(runs) {
  return table("Runs", runs, (run) => run.execution, [
    ["Run", (run) => [h("span.lead", runLink(run.execution, `${run.job} #${run.execution}`)), parameterList(run.parameters)], "main"],
    ["Status", (run) => h("span.badges", runBadge(run), run.status === "FAILED" && h("code.muted", run.reasonCode))],
    ["Started", (run) => when(run.started)],
    ["Took", elapsed, "number"],
    ["Read", (run) => count(run.read), "number"],
    ["Written", (run) => count(run.written), "number"],
    ["Rejected", (run) => count(run.skipped + run.parked), "number"],
  ]);
}
