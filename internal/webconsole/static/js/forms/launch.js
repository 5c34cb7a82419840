// The forms that launch an execution: start, restart and rerun.

import { get, send } from "../api.js";
import { h } from "../dom.js";
import { go } from "../router.js";
import { openDialog } from "../ui/dialog.js";
import { checkbox } from "../ui/form.js";
import { callout } from "../ui/parts.js";
import { enteredParameters, parameterFields, restartFields, secretFields } from "./parameters.js";

/** Returns a form's action. Its key makes it safe to press again after an answer was lost. */
function launcher(path, bodyOf) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return async (values) => {
    const run = await send("POST", path, bodyOf(values), { "Idempotency-Key": key });
    go(`/runs/${run.execution}`);
  };
}

export function askToStart(job) {
  openDialog({
    title: `Start ${job.name}`,
    body: () => [
      job.description && h("p.muted", job.description),
      parameterFields(job),
      checkbox("Start a new instance", "new", "Without this, an unfinished run with these parameters is continued, and a completed one is refused."),
    ],
    confirm: "Start",
    act: launcher("/executions", (values) => ({ job: job.name, parameters: enteredParameters(values), new: values.has("new") })),
    check: async (values) => {
      const verdict = await send("POST", `/jobs/${encodeURIComponent(job.name)}/validate`, { parameters: enteredParameters(values) });
      return callout("good", "check", "The job is valid. Nothing has run.", h("pre", verdict.outline));
    },
  });
}

export async function askToRestart(run) {
  const job = (await get("/jobs")).find(({ name }) => name === run.job);
  openDialog({
    title: `Restart ${run.job}`,
    body: () => [h("p.muted", "It goes on from its checkpoints, with the job's file as it is now. What is committed stays."), restartFields(run, job)],
    confirm: "Restart",
    act: launcher(`/executions/${run.execution}/restart`, (values) => ({ parameters: enteredParameters(values, run.parameters) })),
  });
}

export function askToRerun(run) {
  openDialog({
    title: `Rerun the rejects of ${run.job}`,
    body: () => [
      h("p.muted", "Only the rejected and parked work runs, as it has been mended. A file's records go to a file of their own, and later steps do not run again."),
      secretFields(run),
      checkbox("Let upserts overwrite", "overwrite", "A row that the table holds may be newer than the reject. Replacing it cannot be undone."),
    ],
    confirm: "Rerun",
    act: launcher(`/executions/${run.execution}/rerun`, (values) => ({ parameters: enteredParameters(values), overwrite: values.has("overwrite") })),
  });
}
