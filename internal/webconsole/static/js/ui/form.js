// Fields, and forms that show why the controller refused them.

import { Problem } from "../api.js";
import { h, render } from "../dom.js";
import { callout, runLink } from "./parts.js";
import { lookOf } from "./status.js";

const idOf = (name) => `field-${encodeURIComponent(name)}`;

/** A labelled control. The other properties are the control's. */
export function field(label, { tag = "input", hint, note, ...props }, ...children) {
  const id = idOf(props.name);
  return h("div.field", { key: id },
    h("label", { for: id }, label, note && h("span.note", note)),
    h(tag, { id, autocomplete: "off", autocapitalize: "off", spellcheck: "false", "aria-describedby": hint && `${id}-hint`, ...props }, children),
    hint && h("p.hint", { id: `${id}-hint` }, hint));
}

/** A select of [value, label] options. */
export function choice(label, props, options) {
  return field(label, { tag: "select", ...props }, options.map(([value, text]) => h("option", { key: value, value }, text)));
}

export function checkbox(label, name, hint) {
  return h("label.check", { key: name }, h("input", { type: "checkbox", name }), h("span", label, h("span.hint", hint)));
}

/** Where a form's outcome appears. It is filled by submit, and the form's own view must not be rendered again meanwhile. */
export const outcome = () => h("div.outcome", { role: "alert" });

/** Runs act with a form's values, once at a time. It shows what act returns, or the Problem that it throws. */
export async function submit(form, act) {
  if (form.ariaBusy) return;
  const place = form.querySelector(".outcome");
  form.ariaBusy = "true";
  render(place);
  try {
    render(place, await act(new FormData(form)));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const { last } = error;
    render(place, callout("bad", "warning", error.status ? "That did not work" : "No answer came", h("p.verbatim", error.message),
      last && h("p", runLink(last.execution, `Open run #${last.execution} (${lookOf(last.status).label.toLowerCase()})`))));
  } finally {
    form.ariaBusy = null;
  }
  place.scrollIntoView({ block: "nearest" });
}
