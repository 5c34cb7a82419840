// Tells what came of an action.

import { Problem } from "../api.js";
import { h, render } from "../dom.js";
import { refresh } from "../live.js";
import { icon } from "./icons.js";

const showFor = 5000;

let timer;

function show(...content) {
  clearTimeout(timer);
  render(document.getElementById("notice"), content);
}

export function notify(text) {
  show(h("p.good", icon("check"), h("span", text)));
  timer = setTimeout(show, showFor);
}

/** A failure stays until it is dismissed or the next action is taken. */
export function complain(text) {
  show(h("p.bad", icon("warning"), h("span", text), h("button.plain", { type: "button", onclick: () => show() }, "Dismiss")));
}

/** Says something to screen readers alone. */
export function announce(text) {
  render(document.getElementById("spoken"), text);
}

/** Takes an action that needs no form. A second press while it is under way does nothing. */
export async function attempt(act, success) {
  const { classList } = document.body;
  if (classList.contains("acting")) return;
  classList.add("acting");
  show();
  try {
    await act();
    if (success) notify(success);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    complain(error.message);
  } finally {
    classList.remove("acting");
  }
  refresh();
}
