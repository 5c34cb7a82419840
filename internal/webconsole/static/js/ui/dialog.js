// A form in a modal dialog. It lies outside the page, so live updates never touch it.

import { h, render } from "../dom.js";
import { refresh } from "../live.js";
import { outcome, submit } from "./form.js";
import { complain } from "./notice.js";

export function closeDialog() {
  document.querySelector("dialog")?.close();
}

/**
 * Opens a dialog.
 * - body(values) describes its content, and is called again when a value has changed.
 * - act(values) is called by the button `confirm`. The dialog closes unless it throws.
 * - check(values), if given, is called by the button Check, and returns what to show.
 * - danger marks what cannot be undone, and gives Cancel the focus.
 */
export function openDialog({ title, body, confirm, act, check, danger }) {
  if (document.querySelector("dialog[open]")) return;
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const onsubmit = (event) => {
    event.preventDefault();
    submit(event.target, async (values) => {
      await act(values).catch((error) => {
        if (!dialog.open) complain(error.message); // it was closed before the answer came
        throw error;
      });
      dialog.close();
      refresh();
    });
  };
  const onchange = ({ currentTarget: form }) => render(form.querySelector(".fields"), body(new FormData(form)));
  const oninput = ({ currentTarget: form }) => render(form.querySelector(".outcome"));
  const oncheck = ({ target: { form } }) => form.reportValidity() && submit(form, check);

  render(dialog, h("form", { onsubmit, onchange, oninput },
    h("h2", { id: "dialog-title" }, title),
    h("div.fields", { id: "dialog-body" }, body(new FormData())),
    outcome(),
    h("div.buttons",
      check && h("button.aside", { type: "button", onclick: oncheck }, "Check"),
      h("button", { type: "button", autofocus: danger, onclick: () => dialog.close() }, "Cancel"),
      h("button", { type: "submit", class: danger ? "danger" : "primary" }, confirm))));
  dialog.setAttribute("aria-labelledby", "dialog-title");
  if (danger) dialog.setAttribute("aria-describedby", "dialog-body");
  dialog.onclose = () => dialog.remove();
  dialog.showModal();
}
