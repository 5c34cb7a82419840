import { get } from "../api.js";
import { h } from "../dom.js";
import { count, plural } from "../format.js";
import { ago, empty, heading, meter } from "../ui/parts.js";
import { badge } from "../ui/status.js";
import { table } from "../ui/table.js";

export async function slavesPage() {
  const slaves = await get("/slaves");
  const sum = (name) => slaves.reduce((total, slave) => total + slave[name], 0);
  return {
    title: "Slaves",
    pause: 2000,
    view: [
      heading("Slaves", {
        below: slaves.length > 0
          ? `${plural(slaves.length, "slave")}, with ${count(sum("busy"))} of ${plural(sum("concurrency"), "worker")} busy.`
          : "The processes that do the work of remote steps.",
      }),
      h("div.card", slaves.length > 0
        ? slaveTable(slaves)
        : empty("server", "No slave is connected", ["Remote steps wait until one is. Start one with ", h("code", "slave --redis URL"), ", on the controller's Redis and queue."])),
    ],
  };
}

function slaveTable(slaves) {
  return table("Slaves", slaves, (slave) => slave.name, [
    ["Slave", (slave) => [h("span.lead", slave.name), slave.version && h("p.muted", slave.version)], "main"],
    ["State", (slave) => badge(slave.draining ? "draining" : slave.busy > 0 ? "working" : "idle")],
    ["Load", (slave) => h("div.load", meter(`Load of ${slave.name}`, slave.busy / (slave.concurrency || 1)), `${slave.busy} of ${slave.concurrency}`)],
    ["Plugins", ({ plugins }) => (plugins.length > 0 ? h("span.pairs", plugins.map((name) => h("code.tag", name))) : h("span.muted", "None")), "wide"],
    ["Started", (slave) => slave.started && ago(slave.started)],
    ["Last heard", (slave) => slave.seen && ago(slave.seen)],
  ]);
}
