// The forms that mend rejects: one by hand, or many from an export.

import { send, sendCSV } from "../api.js";
import { h } from "../dom.js";
import { plural } from "../format.js";
import { openDialog } from "../ui/dialog.js";
import { field } from "../ui/form.js";
import { notify } from "../ui/notice.js";
import { callout } from "../ui/parts.js";

const report = ({ mended }) => notify(mended ? `${plural(mended, "reject")} mended, ready for a rerun.` : "Nothing has changed.");

export function askToMend(run, reject) {
  // A textarea turns every line end into LF.
  const lineEnd = reject.raw.match(/\r\n|\r|\n/)?.[0] ?? "\n";
  const shown = reject.raw.replace(/\r\n?/g, "\n");
  openDialog({
    title: `Mend ${reject.place}`,
    body: () => [
      h("p.verbatim", reject.reason),
      reject.rawBytes && callout("warn", "warning", "This record is not UTF-8", h("p", "Replace each \uFFFD: saving loses the bytes that it stands for.")),
      field("Record", { tag: "textarea", name: "raw", rows: 5, required: true, value: shown, hint: "A rerun reads this in place of the original. The input is not changed." }),
    ],
    confirm: "Save",
    act: async (values) => {
      const raw = values.get("raw").replace(/\r\n/g, "\n");
      report(raw === shown ? { mended: 0 } : await send("PATCH", `/executions/${run.execution}/rejects`, { [reject.id]: raw.replaceAll("\n", lineEnd) }));
    },
  });
}

export function askForMendedExport(run) {
  openDialog({
    title: "Import mended rejects",
    body: () => field("The export", { type: "file", name: "export", accept: ".csv,text/csv", required: true, hint: "Mend its column raw, and save it as CSV. Rows that you delete stay as they were." }),
    confirm: "Import",
    act: async (values) => report(await sendCSV("PATCH", `/executions/${run.execution}/rejects`, values.get("export"))),
  });
}
