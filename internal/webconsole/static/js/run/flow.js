// A run's flow as a drawing, and as a list for screen readers.

import { h } from "../dom.js";
import { percent } from "../format.js";
import { shapes } from "../ui/icons.js";
import { isRunning, lookOf } from "../ui/status.js";
import { exitsOf, layOut } from "./layout.js";
import { partOf } from "./pace.js";

const margin = 4;
// A wide drawing shrinks this far, and then scrolls.
const smallest = 0.72;

const endings = { COMPLETED: "Job ends", FAILED: "Job fails", STOPPED: "Job stops" };
const endingOf = (end) => endings[end] ?? "End";

export function flowChart(items, run) {
  const steps = new Map(run.steps.map((step) => [step.name, step]));
  const stateOf = (item) => describe(item, steps.get(item.name), run);
  const layout = layOut(items);
  const [width, height] = [layout.width + 2 * margin, layout.height + 2 * margin];
  return h("div.flow", { tabindex: 0, role: "group", "aria-label": "The flow" },
    h("svg.strut", { width: width * smallest, height: 0, "aria-hidden": "true" }),
    h("svg.drawing", { viewBox: `${-margin} ${-margin} ${width} ${height}`, width, "aria-hidden": "true" }, drawAll(layout, stateOf)),
    h("div.unseen", outline(items, stateOf)));
}

function describe(item, step, run) {
  if (item.kind === "decision") return { label: "Decision", shape: "fork", tone: "choice" };
  if (!step) return { label: isRunning(run) ? "Not begun" : "Not run", shape: "dash", tone: "pending" };
  if (step.waiting) return { label: `Waits for ${step.waiting}`, shape: "clock", tone: "warn" };
  const look = lookOf(step.status);
  const part = isRunning(step) ? partOf(step) : undefined;
  const detail = part !== undefined ? percent(part) : !isRunning(step) && step.exitStatus !== step.status && step.exitStatus;
  return { ...look, part, label: detail ? `${look.label} · ${detail}` : look.label };
}

const clip = (text, length) => ([...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text);

function drawAll({ boxes, edges, x = 0, y = 0 }, stateOf) {
  return h("g.layout", { transform: `translate(${x} ${y})` },
    edges.map(drawEdge),
    boxes.map((box) => h("g.box", { transform: `translate(${box.x} ${box.y})` }, drawBox(box, stateOf))),
    edges.filter(({ label }) => label).map(drawLabel));
}

function drawBox({ item, inner, width, height }, stateOf) {
  if (inner) {
    return h("g.frame", { class: item.kind },
      h("rect", { width, height, rx: 12 }),
      h("text", { x: 12, y: 19 }, h("tspan.kind", item.kind), " ", clip(item.name, Math.floor(width / 8) - 7)),
      drawAll(inner, stateOf));
  }
  if (item.kind === "end") {
    return h("g.ending", h("rect", { width, height, rx: height / 2 }), h("text", { x: width / 2, y: 17 }, endingOf(item.end)));
  }
  const { label, shape, tone, part } = stateOf(item);
  return h("g.node", { class: tone },
    h("title", `${item.name}: ${label}`),
    h("rect.body", { width, height, rx: item.kind === "decision" ? height / 2 : 9 }),
    h("circle", { cx: 23, cy: height / 2, r: 12 }),
    h("path.icon", { d: shapes[shape], transform: `translate(16 ${height / 2 - 7}) scale(.875)` }),
    h("text.name", { x: 43, y: 23 }, clip(item.name, 15)),
    h("text.state", { x: 43, y: 38 }, clip(label, 19)),
    part !== undefined && h("rect.part", { x: 9, y: height - 5, width: (width - 18) * part, height: 2.5, rx: 1 }));
}

function drawEdge({ start, bends }) {
  const curves = bends.map(({ from: [x1, y1], to: [x2, y2] }) => `V${y1}C${x1} ${(y1 + y2) / 2} ${x2} ${y1} ${x2} ${y2 - 7}`);
  return h("path.edge", { d: `M${start.join(" ")}${curves.join("")}v6m-4 -5l4 5l4 -5` });
}

function drawLabel({ label, bends: [{ from, to }] }) {
  return h("text.on", { x: from[0] * 0.15 + to[0] * 0.85, y: to[1] - 22 }, h("title", label), clip(label, 16));
}

function outline(items, stateOf) {
  return h("ol", items.map((item) => h("li",
    item.items ? `${item.kind} ${item.name}${item.kind === "split" ? ", side by side" : ""}. ` : `${item.name}: ${stateOf(item).label}. `,
    exitsOf(item).map(({ on, next, end }) => `${on ? `On ${on}` : "Then"}: ${next ?? endingOf(end)}. `),
    item.items && outline(item.items, stateOf))));
}
