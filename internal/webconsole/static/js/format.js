// Numbers and times as words. Times are in the browser's zone unless another is given.

import { now } from "./clock.js";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const day = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const dayAndYear = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });

export const localZone = clock.resolvedOptions().timeZone;

export const count = (n) => whole.format(n);
export const compact = (n) => short.format(n);
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Groups the digits of an exact decimal, which a Number could not hold. */
export const decimal = (text) => text.replace(/\d+/, (digits) => whole.format(BigInt(digits)));

/** Rounds down, so that only what is complete is 100%. */
export const percent = (part) => `${Math.floor(part * 100)}%`;

export const timeOfDay = (time) => clock.format(new Date(time));

export function dateTime(time) {
  const date = new Date(time);
  return `${(date.getFullYear() === new Date(now()).getFullYear() ? day : dayAndYear).format(date)}, ${clock.format(date)}`;
}

export function inZone(time, zone) {
  return new Date(time).toLocaleString("en-GB", {
    weekday: "short", day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short",
    timeZone: zone || localZone,
  });
}

const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

/** Gives the two largest units. */
export function duration(seconds) {
  const first = units.findIndex(([, size]) => seconds >= size);
  if (first < 0) return "under 1 s";
  const [[name, size], finer] = units.slice(first);
  const rest = finer ? Math.floor((seconds % size) / finer[1]) : 0;
  return `${Math.floor(seconds / size)} ${name}${rest ? ` ${rest} ${finer[0]}` : ""}`;
}

/** Is as exact as an estimate or an age needs to be. */
export function roughly(seconds) {
  const step = seconds < 90 ? 1 : seconds < 6 * 3600 ? 60 : seconds < 3 * 86400 ? 3600 : 86400;
  return duration(Math.round(seconds / step) * step);
}

/** How long something took, or has taken so far. */
export function elapsed({ started, ended }) {
  return duration(((ended ? Date.parse(ended) : now()) - Date.parse(started)) / 1000);
}

export function relative(time) {
  const seconds = (Date.parse(time) - now()) / 1000;
  if (seconds >= 1) return `in ${roughly(seconds)}`;
  return seconds > -10 ? "just now" : `${roughly(-seconds)} ago`;
}
