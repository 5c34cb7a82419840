// What a run's instance has set aside.

import { address, get } from "../api.js";
import { h } from "../dom.js";
import { plural } from "../format.js";
import { askForMendedExport, askToMend } from "../forms/mend.js";
import { href } from "../router.js";
import { icon } from "../ui/icons.js";
import { action, empty, pager } from "../ui/parts.js";
import { isNewest, isRunning } from "../ui/status.js";

const pageSize = 50;
const kinds = { skipped: "Skipped", parked: "Parked", partition: "Parked partition" };

export async function rejects(run, { after }) {
  const source = `/executions/${run.execution}/rejects`;
  const path = `/runs/${run.execution}/rejects`;
  const page = await get(source, { after, limit: pageSize });
  const pages = pager(["First", after && href(path)], ["Next", page.next && href(path, { after: page.next })]);
  if (page.rejects.length === 0) {
    return [h("div.card", empty("check", after ? "There are no more rejects" : "No rejects", "Records that a step skips or parks are kept here, to be mended and rerun.")), pages];
  }
  const mendable = isNewest(run) && !isRunning(run) && run.status !== "ABANDONED";
  return [
    h("div.toolbar",
      h("p.muted", run.status === "COMPLETED" ? "Mend a record here, or many in an export. Then rerun them." : "Rejects can be rerun once the job has completed."),
      h("div.buttons",
        h("a.button", { href: address(`${source}.csv`), download: `${run.job}-${run.execution}-rejects.csv` }, icon("down"), "Export CSV"),
        mendable && action("Import mended", () => askForMendedExport(run), { shape: "up" }))),
    h("div.card", h("ol.rejects", page.rejects.map((reject) => rejectItem(run, reject, mendable)))),
    pages,
  ];
}

function rejectItem(run, reject, mendable) {
  const about = [kinds[reject.kind], `step ${reject.step}`, reject.phase, reject.records && `${plural(reject.records, "record")} left`];
  return h("li", { key: reject.id ?? `${reject.step} ${reject.place}` },
    h("div.toolbar",
      h("div.title", h("h2", reject.place), reject.class && h("code.tag", reject.class), h("span.muted", about.filter(Boolean).join(" · "))),
      mendable && reject.id && action("Mend", () => askToMend(run, reject), { of: reject.place })),
    h("p.verbatim", reject.reason),
    reject.raw && h("pre.raw", { tabindex: 0, role: "group", "aria-label": "The record" }, reject.raw));
}
