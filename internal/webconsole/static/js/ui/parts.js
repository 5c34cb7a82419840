// Small pieces that many pages use.

import { h } from "../dom.js";
import { dateTime, relative } from "../format.js";
import { href } from "../router.js";
import { mayOperate } from "../session.js";
import { icon } from "./icons.js";

export function heading(title, { beside, below, actions } = {}) {
  return h("div.heading",
    h("div.titles", h("div.title", h("h1", { tabindex: -1 }, title), beside), below && h("p.muted", below)),
    h("div.buttons", actions));
}

export function card(title, ...content) {
  return h("section.card", { key: title }, h("h2", title), content);
}

export function empty(shape, title, advice) {
  return h("div.empty", icon(shape), h("p.lead", title), advice && h("p.muted", advice));
}

export function callout(tone, shape, title, ...content) {
  return h("div.callout", { class: tone }, icon(shape), h("div", h("p.lead", title), content));
}

/** A button that changes something, and so nothing for a reader. `of` tells screen readers what it acts on. */
export function action(label, onclick, { shape, kind, key = label, of } = {}) {
  return mayOperate() && h("button", { key, type: "button", class: kind, "aria-label": of && `${label} ${of}`, onclick }, shape && icon(shape), label);
}

/** Lists [name, value] pairs, less those without a value. */
export function facts(pairs) {
  return h("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))));
}

export function parameterList(parameters) {
  const entries = Object.entries(parameters).filter(([, value]) => value !== "");
  return entries.length > 0 && h("span.pairs", entries.map(([name, value]) => h("code", { key: name }, h("span.muted", `${name}=`), String(value))));
}

export const runLink = (id, text = `#${id}`) => h("a", { href: href(`/runs/${id}`) }, text);
export const jobLink = (job) => h("a", { href: href("/history", { job }) }, job);
export const when = (time) => h("time", { datetime: time, title: relative(time) }, dateTime(time));
export const ago = (time) => h("time", { datetime: time, title: dateTime(time) }, relative(time));

/** A bar. Without a part, it shows only that work goes on. */
export function meter(label, part, tone = "busy") {
  // Its key differs because an element that has had a value stays determinate.
  return h("progress", { key: part === undefined ? "unknown" : "known", class: tone, "aria-label": label, max: 1, value: part });
}

/** Links [label, address] to other pages of a list. One without an address is out of reach. */
export function pager(...links) {
  return links.some(([, href]) => href) && h("nav.pager", { "aria-label": "Pages" },
    links.map(([label, href]) => h("a.button", { key: label, href: href || undefined, role: "link", "aria-disabled": !href && "true" }, label)));
}
