// How a step is getting on.

import { h } from "../dom.js";
import { compact, elapsed, percent, roughly } from "../format.js";
import { meter } from "../ui/parts.js";
import { isRunning, lookOf } from "../ui/status.js";

/** From 0 to 1, or undefined if that is not known. */
export function partOf(step) {
  const { total, completed, parked } = step.partitions;
  return step.status === "COMPLETED" ? 1 : step.part ?? (total > 1 ? (completed + parked) / total : undefined);
}

export function stepMeter(step) {
  const part = partOf(step);
  const working = step.status === "STARTED" && !step.waiting;
  return meter(`Progress of ${step.name}`, working ? part : part ?? 0, step.waiting ? "warn" : lookOf(step.status).tone);
}

export function paceOf(step) {
  const part = partOf(step);
  const words = [part !== undefined && part < 1 && percent(part)];
  if (!isRunning(step)) words.push(`took ${elapsed(step)}`);
  else if (step.waiting) words.push(`waiting for ${step.waiting}`);
  else if (step.status === "STARTED") words.push(step.rate && `${compact(step.rate)} records/s`, step.secondsLeft && `about ${roughly(step.secondsLeft)} left`);
  return h("span.muted", words.filter(Boolean).join(" · "));
}
