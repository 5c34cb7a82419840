// The form that plans a job.

import { send } from "../api.js";
import { h } from "../dom.js";
import { inZone, localZone } from "../format.js";
import { openDialog } from "../ui/dialog.js";
import { checkbox, choice, field } from "../ui/form.js";
import { notify } from "../ui/notice.js";
import { callout, parameterList } from "../ui/parts.js";
import { enteredParameters, parameterFields } from "./parameters.js";

export const missedRules = { all: "Fire each of them late", latest: "Fire the latest only", skip: "Skip them" };

export function askToPlan(jobs) {
  openDialog({
    title: "Plan a job",
    body: (values) => fields(jobs, values),
    confirm: "Add plan",
    act: async (values) => {
      const plan = await send("POST", "/plans", planOf(values));
      notify(`${plan.job} is planned.`);
    },
    check: async (values) => callout("good", "check", "It would fire at these times", upcoming(await send("POST", "/plans", { ...planOf(values), dryRun: true }))),
  });
}

export function upcoming(plan) {
  return h("ol.upcoming", plan.upcoming.map(({ at, parameters }) => h("li", h("time", { datetime: at }, inZone(at, plan.zone)), parameterList(parameters))));
}

function fields(jobs, values) {
  const job = jobs.find(({ name }) => name === values.get("job")) ?? jobs[0];
  const once = values.get("kind") === "once";
  return [
    h("div.row",
      choice("Job", { name: "job" }, jobs.map(({ name }) => [name, name])),
      choice("How often", { name: "kind" }, [["cron", "Repeatedly"], ["once", "Once"]])),
    h("div.row",
      once
        ? field("Time", { name: "at", type: "datetime-local", required: true })
        : field("Cron", { name: "cron", required: true, placeholder: "30 2 * * mon-fri", hint: "Minute, hour, day, month, weekday; or @daily." }),
      field("Time zone", { name: "zone", required: true, value: localZone, list: "zones" })),
    h("datalist", { id: "zones" }, Intl.supportedValuesOf("timeZone").map((value) => h("option", { value }))),
    h("div.fields", { key: job.name }, parameterFields(job)),
    !once && job.parameters.length > 0 && h("p.hint", "A parameter may hold the planned time: ", h("code", "{date}"), ", ", h("code", "{date-1d}"), " or ", h("code", "{time:%H%M}"), "."),
    choice("If times are missed", { name: "missed", hint: "By default each fires late if a parameter holds the planned time, and else only the latest." },
      [["", "Default"], ...Object.entries(missedRules)]),
    checkbox("Start a new instance each time", "new", "Without this, a firing is refused if a run with its parameters has completed."),
  ];
}

function planOf(values) {
  return {
    job: values.get("job"),
    parameters: enteredParameters(values),
    at: values.get("at")?.replace("T", " "),
    cron: values.get("cron")?.trim(),
    zone: values.get("zone").trim(),
    missed: values.get("missed") || undefined,
    new: values.has("new"),
  };
}
