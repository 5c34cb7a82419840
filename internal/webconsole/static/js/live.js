// Keeps the page fresh while its tab can be seen, and says when it cannot.

import { Problem } from "./api.js";
import { now } from "./clock.js";
import { h, render } from "./dom.js";
import { timeOfDay } from "./format.js";
import { icon } from "./ui/icons.js";

const retryPause = 2000;

let load, show, timer, freshAt;
let turn = 0;

/** Shows what loader returns, and again after the result's pause in milliseconds, if it has one. */
export function keepFresh(loader, shower) {
  [load, show] = [loader, shower];
  addEventListener("hashchange", refresh);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  refresh();
}

/** Loads the page now. The answer to an earlier load is dropped. */
export async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
  let page, problem;
  try {
    page = await load();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    problem = error;
  }
  if (mine !== turn) return;
  if (page) {
    freshAt = now();
    show(page);
  }
  showConnection(problem);
  const pause = page ? page.pause : retryPause;
  if (pause) timer = setTimeout(() => document.hidden || refresh(), pause);
}

function showConnection(problem) {
  document.body.classList.toggle("stale", Boolean(problem));
  render(document.getElementById("connection"), problem && h("p", icon("warning"), h("span",
    h("strong", problem.status ? "Not up to date. " : "Connection lost. "),
    problem.message.replace(/\.?$/, ". "),
    freshAt && `This page is as it was at ${timeOfDay(freshAt)}. `,
    "Trying again…")));
}
