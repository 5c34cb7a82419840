// Line icons on a grid of 16. Each stands beside words, so screen readers pass over them.

import { h } from "../dom.js";

const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";

export const shapes = {
  check: "M3.5 8.5l3 3 6-7",
  cross: "M4 4l8 8M12 4l-8 8",
  play: "M5 3.25v9.5L12.5 8z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  stop: "M4 4h8v8H4z",
  again: "M13 8a5 5 0 1 1-1.7-3.75M12 1.75v3H9",
  barred: `${ring}M3.75 12.25l8.5-8.5`,
  clock: `${ring}M8 4.75V8l2.25 1.5`,
  info: `${ring}M8 7.5V11M8 5v.1`,
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  parked: "M5.5 13V3h3.25a3 3 0 0 1 0 6H5.5",
  dash: "M5 8h6",
  plus: "M8 3v10M3 8h10",
  down: "M8 2.5v8M4.5 7.5L8 11l3.5-3.5M3 13.5h10",
  up: "M8 11V3M4.5 6L8 2.5 11.5 6M3 13.5h10",
  fork: "M8 1.75L14.25 8 8 14.25 1.75 8z",
  server: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75v.1M5 11.25v.1",
  list: "M3 4h10M3 8h10M3 12h6",
  grid: "M2.5 2.5H7V7H2.5zM9 2.5h4.5V7H9zM2.5 9H7v4.5H2.5zM9 9h4.5v4.5H9z",
};

export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: shapes[name] }));
}
