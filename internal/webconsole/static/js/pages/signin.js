import { h } from "../dom.js";
import { refresh } from "../live.js";
import { signIn } from "../session.js";
import { field, outcome, submit } from "../ui/form.js";

function onsubmit(event) {
  event.preventDefault();
  submit(event.target, async (values) => {
    await signIn(values.get("token").trim(), values.get("name").trim());
    refresh();
  });
}

/** It takes the place of any page, so that signing in leads to the address that was asked for. */
export function signInPage() {
  return {
    key: "sign in",
    title: "Sign in",
    view: h("main.signin", h("form.card", { onsubmit },
      h("img", { src: "icon.svg", alt: "", width: 44, height: 44 }),
      h("h1", { tabindex: -1 }, "Sign in to Millrace"),
      field("Your name", { name: "name", autocomplete: "username", maxlength: 64, autofocus: true, note: "optional", hint: "It goes into the record of actions." }),
      field("Token", {
        name: "token", type: "password", autocomplete: "current-password", required: true,
        hint: ["The controller's ", h("code", "MILLRACE_TOKEN"), ", or its read-only token."],
      }),
      outcome(),
      h("button.primary", { type: "submit" }, "Sign in"))),
  };
}
