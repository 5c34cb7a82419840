// The fields of a job's parameters.

import { field } from "../ui/form.js";

const prefix = "parameter.";
const mask = "*****";

// "off" would not keep a browser from filling in the token that it has saved for this site.
const hidden = { type: "password", autocomplete: "new-password" };

/** The fields of a first run. One that is left empty takes its default. */
export const parameterFields = (job) => job.parameters.map((parameter) => blankField(parameter));

/** The fields of a restart: those of the job as it is now, if that is known, with the run's values. */
export function restartFields(run, job) {
  const parameters = job?.startable ? job.parameters : Object.keys(run.parameters).map((name) => ({ name }));
  return parameters.map((parameter) => {
    const { name, description, secret } = parameter;
    if (!Object.hasOwn(run.parameters, name)) return blankField(parameter);
    if (isMasked(run.parameters[name])) return secretField(name);
    return secret ? blankField(parameter) : field(name, { name: prefix + name, value: shown(run.parameters[name]), hint: description });
  });
}

/** The fields of a run's secrets, which must be given again. */
export const secretFields = (run) => Object.keys(run.parameters).filter((name) => isMasked(run.parameters[name])).map(secretField);

/** Returns the parameters that the user has entered or changed. */
export function enteredParameters(values, stored = {}) {
  const initial = new Map(Object.entries(stored).map(([name, value]) => [name, isMasked(value) ? "" : shown(value)]));
  return Object.fromEntries([...values]
    .filter(([name]) => name.startsWith(prefix))
    .map(([name, value]) => [name.slice(prefix.length), value])
    .filter(([name, value]) => value !== (initial.get(name) ?? "")));
}

function blankField({ name, description, required, secret, default: placeholder }) {
  return field(name, { name: prefix + name, required, placeholder, note: required ? "required" : "optional", hint: description, ...(secret && hidden) });
}

function secretField(name) {
  return field(name, { name: prefix + name, note: "secret", hint: "Secrets are not stored. Give it again, unless it has a default.", ...hidden });
}

const isMasked = (value) => value.includes(mask);

// An input drops line breaks, which must not count as a change.
const shown = (value) => value.replace(/[\r\n]/g, "");
