// A step's rate over time.

import { h } from "../dom.js";
import { compact, timeOfDay } from "../format.js";

// The drawing is stretched to its box, and the labels lie outside it.
const size = 100;

/** Draws nothing until there are two rates. */
export function rateChart(samples) {
  const spans = samples.slice(1)
    .map((sample, i) => ({ from: Date.parse(samples[i].at), to: Date.parse(sample.at), read: Math.max(0, sample.read - samples[i].read) }))
    .filter(({ from, to }) => to > from)
    .map((span) => ({ ...span, rate: (span.read * 1000) / (span.to - span.from) }));
  const peak = Math.max(...spans.map(({ rate }) => rate));
  if (spans.length < 2 || peak === 0) return null;

  const [start, end] = [spans[0].from, spans.at(-1).to];
  const top = roundUp(peak);
  const point = (time, rate) => `${(((time - start) / (end - start)) * size).toFixed(2)},${((1 - rate / top) * size).toFixed(2)}`;
  const line = [point(start, spans[0].rate), ...spans.map(({ from, to, rate }) => point((from + to) / 2, rate)), point(end, spans.at(-1).rate)].join(" ");
  const summary = `From ${timeOfDay(start)} to ${timeOfDay(end)}: at most ${compact(peak)}, and last ${compact(spans.at(-1).rate)}.`;
  return h("figure.chart",
    h("figcaption", "Records read each second"),
    h("div.scale", { "aria-hidden": "true" }, [top, top / 2, 0].map((rate) => h("span", compact(rate)))),
    h("svg", { viewBox: `0 0 ${size} ${size}`, preserveAspectRatio: "none", role: "img", "aria-label": summary },
      h("path.rules", { d: [0, size / 2, size].map((y) => `M0 ${y}H${size}`).join("") }),
      h("polygon", { points: `0,${size} ${line} ${size},${size}` }),
      h("polyline", { points: line })),
    h("div.times", { "aria-hidden": "true" }, [start, (start + end) / 2, end].map((time) => h("span", timeOfDay(time)))));
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 1.5, 2, 3, 4, 5, 6, 8, 10].find((factor) => factor * power >= value);
}
