// The planned jobs, and one plan with its firings.

import { get, Problem, remove, send } from "../api.js";
import { now } from "../clock.js";
import { h } from "../dom.js";
import { inZone, relative } from "../format.js";
import { askToPlan, missedRules, upcoming } from "../forms/plan.js";
import { go, href } from "../router.js";
import { openDialog } from "../ui/dialog.js";
import { attempt, notify } from "../ui/notice.js";
import { action, ago, card, empty, facts, heading, jobLink, parameterList, runLink, when } from "../ui/parts.js";
import { badge } from "../ui/status.js";
import { table } from "../ui/table.js";

export async function plansPage() {
  const [plans, jobs] = await Promise.all([get("/plans"), get("/jobs")]);
  const startable = jobs.filter((job) => job.startable);
  return {
    title: "Plans",
    pause: 3000,
    view: [
      heading("Plans", {
        below: "Jobs that start by themselves.",
        actions: startable.length > 0 && action("Plan a job", () => askToPlan(startable), { shape: "plus", kind: "primary" }),
      }),
      h("div.card", plans.length > 0 ? planTable(plans) : empty("clock", "Nothing is planned", "A plan starts a job once, or by cron in a time zone.")),
    ],
  };
}

export async function planPage(_, id) {
  const [plans, firings] = await Promise.all([get("/plans"), get(`/plans/${id}/firings`)]);
  const plan = plans.find((plan) => plan.id === Number(id));
  if (!plan) throw new Problem(404, { reasonText: `There is no plan ${id}.` });
  const title = `Plan ${plan.id}: ${plan.job}`;
  return {
    title,
    pause: 3000,
    view: [
      heading(title, { beside: state(plan), actions: controls(plan) }),
      h("div.halves",
        card("Details", facts([
          ["Job", jobLink(plan.job)], ["When", schedule(plan)], ["Parameters", parameterList(plan.parameters)],
          ["Missed times", missedRules[plan.missed]], ["Instance", plan.new ? "A new one each time" : "The one of its parameters"],
        ])),
        card("Next firings", plan.upcoming.length > 0 ? upcoming(plan) : empty("clock", "None is to come"))),
      card("Latest firings", firings.length > 0 ? firingTable(firings) : empty("clock", "It has not fired yet")),
    ],
  };
}

const state = (plan) => badge(plan.paused ? "paused" : plan.upcoming.length > 0 ? "active" : "over");
const schedule = (plan) => (plan.cron ? [h("code.whole", plan.cron), h("p.muted", plan.zone)] : `Once, ${inZone(plan.at, plan.zone)}`);
const result = (firing) => h("span.badges", badge(firing.status ?? firing.outcome), firing.execution && runLink(firing.execution));

function next(plan) {
  const at = plan.upcoming[0]?.at;
  if (!at || plan.paused) return h("span.muted", "None");
  return [Date.parse(at) < now() - 10_000 ? h("span.error", `Overdue: ${relative(at)}`) : relative(at), h("p.muted.whole", inZone(at, plan.zone))];
}

function planTable(plans) {
  return table("Plans", plans, (plan) => plan.id, [
    ["Plan", (plan) => [h("span.lead", h("a", { href: href(`/plans/${plan.id}`) }, plan.job)), parameterList(plan.parameters)], "main"],
    ["State", state],
    ["When", schedule, "text"],
    ["Next firing", next],
    ["Last firing", ({ last }) => (last ? [result(last), h("p.muted", ago(last.fired))] : h("span.muted", "None"))],
    ["Controls", (plan) => controls(plan, `plan ${plan.id} of ${plan.job}`), "controls"],
  ]);
}

function firingTable(firings) {
  return table("Firings", firings, (firing) => firing.planned, [
    ["Planned", (firing) => when(firing.planned)],
    ["Fired", (firing) => when(firing.fired)],
    ["Outcome", result],
    ["Reason", ({ reasonText }) => reasonText && h("p.verbatim", reasonText), "wide"],
  ]);
}

function controls(plan, of) {
  const [label, verb, shape, success] = plan.paused
    ? ["Resume", "resume", "play", "The plan is active again."]
    : ["Pause", "pause", "pause", "The plan is paused."];
  return [
    (plan.paused || plan.upcoming.length > 0)
      && action(label, () => attempt(() => send("POST", `/plans/${plan.id}/${verb}`), success), { key: "pause", shape, of }),
    action("Remove", () => askToRemove(plan), { of }),
  ];
}

function askToRemove(plan) {
  openDialog({
    title: `Remove this plan of ${plan.job}?`,
    body: () => h("p", "The plan and the list of its firings are deleted, which cannot be undone. Its runs stay, and go on if they are running."),
    confirm: "Remove",
    danger: true,
    act: async () => {
      await remove(`/plans/${plan.id}`);
      notify("The plan is removed.");
      go("/plans");
    },
  });
}
