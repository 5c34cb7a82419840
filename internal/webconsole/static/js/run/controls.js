// The buttons that a run's status allows.

import { send } from "../api.js";
import { h } from "../dom.js";
import { askToRerun, askToRestart } from "../forms/launch.js";
import { enteredParameters, secretFields } from "../forms/parameters.js";
import { openDialog } from "../ui/dialog.js";
import { attempt, notify } from "../ui/notice.js";
import { action } from "../ui/parts.js";
import { hasRejects, isHalted, isNewest, isRunning } from "../ui/status.js";

export function controls(run) {
  const signal = (verb) => () => attempt(() => send("POST", `/executions/${run.execution}/${verb}`));
  if (isRunning(run)) {
    // One key for both, so that the button keeps the focus.
    const toggle = run.status.startsWith("SUSPEND")
      ? action("Resume", signal("resume"), { key: "suspend", shape: "play", kind: "primary" })
      : action("Suspend", signal("suspend"), { key: "suspend", shape: "pause" });
    return run.status !== "STOPPING" && [toggle, action("Stop", () => askToStop(run), { shape: "stop" })];
  }
  if (!isNewest(run)) return null;
  if (isHalted(run)) {
    return [
      action("Restart", () => attempt(() => askToRestart(run)), { shape: "again", kind: "primary" }),
      action("Abandon", () => askToAbandon(run), { shape: "barred" }),
    ];
  }
  return run.status === "COMPLETED" && hasRejects(run) && action("Rerun rejects", () => askToRerun(run), { shape: "again", kind: "primary" });
}

// A job that is not restartable cannot go on after a stop, so it is confirmed too.
function askToStop(run) {
  openDialog({
    title: `Stop ${run.job} #${run.execution}?`,
    body: () => h("p", "It ends at its next checkpoint, and what is committed stays. A restart goes on from there, unless the job forbids restarts."),
    confirm: "Stop",
    danger: true,
    act: () => send("POST", `/executions/${run.execution}/stop`),
  });
}

function askToAbandon(run) {
  openDialog({
    title: `Abandon ${run.job} #${run.execution}?`,
    body: () => [
      h("p", h("strong", "This cannot be undone."), " The instance can never be restarted, and its work files and checkpoints are deleted. Rows that are committed stay."),
      secretFields(run),
    ],
    confirm: "Abandon",
    danger: true,
    act: async (values) => {
      await send("POST", `/executions/${run.execution}/abandon`, { parameters: enteredParameters(values) });
      notify("The instance is abandoned.");
    },
  });
}
