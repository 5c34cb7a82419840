// How a status looks: always a word and a shape beside its colour.

import { h } from "../dom.js";
import { capital } from "../format.js";
import { icon } from "./icons.js";

const looks = {
  STARTING: ["Waiting", "clock", "idle"],
  STARTED: ["Running", "play", "busy"],
  SUSPENDING: ["Suspending", "pause", "warn"],
  SUSPENDED: ["Suspended", "pause", "warn"],
  STOPPING: ["Stopping", "stop", "warn"],
  STOPPED: ["Stopped", "stop", "warn"],
  FAILED: ["Failed", "cross", "bad"],
  COMPLETED: ["Completed", "check", "good"],
  ABANDONED: ["Abandoned", "barred", "idle"],
  PARKED: ["Parked", "parked", "warn"],
  // The outcomes of firings and actions, and the states of plans and slaves.
  launched: ["Launched", "check", "good"],
  done: ["Done", "check", "good"],
  begun: ["Begun", "clock", "idle"],
  missed: ["Missed", "dash", "warn"],
  refused: ["Refused", "barred", "warn"],
  failed: ["Failed", "cross", "bad"],
  active: ["Active", "clock", "busy"],
  paused: ["Paused", "pause", "warn"],
  over: ["Over", "check", "idle"],
  working: ["Working", "play", "busy"],
  idle: ["Idle", "dash", "idle"],
  draining: ["Draining", "stop", "warn"],
};

/** The statuses that an execution can have. */
export const runStatuses = ["STARTED", "SUSPENDING", "SUSPENDED", "STOPPING", "STOPPED", "FAILED", "COMPLETED", "ABANDONED"];

export function lookOf(status) {
  const [label, shape, tone] = looks[status] ?? [capital(status.toLowerCase()), "dash", "idle"];
  return { label, shape, tone };
}

export function badge(status) {
  const { label, shape, tone } = lookOf(status);
  // The key replaces it even while its text is selected: a status must never be stale.
  return h("span.badge", { key: status, class: tone }, icon(shape), label);
}

export const isRunning = ({ status }) => ["STARTING", "STARTED", "SUSPENDING", "SUSPENDED", "STOPPING"].includes(status);
export const isHalted = ({ status }) => status === "FAILED" || status === "STOPPED";
export const isNewest = (run) => run.newest === run.execution;
export const hasParked = (run) => run.parked > 0 || run.steps.some((step) => step.partitions.parked > 0);
export const hasRejects = (run) => run.skipped > 0 || hasParked(run);

/** A completed run with parked work must not look as if all were well. */
export function runBadge(run) {
  return h("span.badges", badge(run.status), run.status === "COMPLETED" && hasParked(run) && badge("PARKED"));
}
