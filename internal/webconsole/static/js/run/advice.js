// Why a run stands as it does, and what to do about it.

import { h } from "../dom.js";
import { plural } from "../format.js";
import { href } from "../router.js";
import { callout, runLink } from "../ui/parts.js";
import { hasParked, hasRejects, isHalted, isNewest, lookOf } from "../ui/status.js";

const badRecord = "Mend that record in the input, or let the job file skip such records. Then restart.";
const tooSlow = "Restart to go on with a fresh allowance, or raise the timeout in the job file first.";
const passing = "The cause may have passed. Restart to go on from the last checkpoint.";

const remedies = new Map([
  ...["parse", "expression", "validation", "constraint", "duplicate"].map((code) => [code, badRecord]),
  ...["job-timeout", "step-timeout", "chunk-timeout"].map((code) => [code, tooSlow]),
  ...["transient", "deadlock", "interrupted"].map((code) => [code, passing]),
  ["skip-limit", "Mend the input from that record on, or raise the skip limit in the job file. Then restart."],
  ["max-runs", "Slaves died on the same piece of work. Look at their logs and memory, then restart."],
  ["owner-died", "Its master has died. Restart to go on from the last checkpoint."],
  ["start-limit", "Raise the step's start-limit in the job file and restart, or abandon the instance."],
  ["redis", "See that Redis is up and has memory left, then restart."],
  ["repository", "See that the repository's database is up and has space left, then restart."],
]);

export function advice(run) {
  return [!isNewest(run) && superseded(run), standing(run)];
}

function superseded(run) {
  return callout("busy", "info", run.successor ? "Another controller has taken this run over" : "This is not the instance's last run",
    h("p", runLink(run.newest, `Go to run #${run.newest}`)));
}

function standing(run) {
  const rejectsLink = hasRejects(run) && h("a", { href: href(`/runs/${run.execution}/rejects`) }, "Read the rejects");
  if (run.awaitsTakeover) return callout("warn", "clock", "Its controller is gone", h("p", "Another controller is to go on with it. There is nothing to press."));
  if (isHalted(run)) return halted(run, rejectsLink);
  if (run.status === "SUSPENDING") return callout("warn", "pause", "Suspending", h("p", "It pauses once the work in hand is committed."));
  if (run.status === "SUSPENDED") return callout("warn", "pause", "Suspended", h("p", "It keeps its place and holds no transaction open, until it is resumed."));
  const waiting = run.status === "STARTED" && run.steps.find((step) => step.waiting)?.waiting;
  if (waiting) {
    return callout("warn", "clock", `Waiting for ${waiting}`, h("p", waiting === "slaves"
      ? ["It goes on as soon as a slave takes its work. ", h("a", { href: "#/slaves" }, "See the slaves")]
      : "It goes on by itself once that is back."));
  }
  if (run.status === "COMPLETED" && hasRejects(run) && isNewest(run)) {
    return callout("warn", "warning", hasParked(run) ? "Parked work waits for a rerun" : `It skipped ${plural(run.skipped, "record")}`,
      h("p", "Mend them or remove the cause, then rerun them. ", rejectsLink));
  }
  return null;
}

function halted(run, rejectsLink) {
  const { label, shape, tone } = lookOf(run.status);
  const step = run.steps.findLast(({ status }) => status === run.status);
  const remedy = run.status === "STOPPED" ? "Restart to go on from the last checkpoint." : remedies.get(run.reasonCode) ?? "Remove the cause, then restart to go on from the last checkpoint.";
  return callout(tone, shape, [label, step && ` in step ${step.name}`, " ", run.reasonCode && h("code.tag", run.reasonCode)],
    run.reasonText && h("pre.reason", { tabindex: 0, role: "group", "aria-label": "Reason" }, run.reasonText),
    h("p", isNewest(run) && `${remedy} `, rejectsLink));
}
