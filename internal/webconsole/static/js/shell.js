// What surrounds every page once someone has signed in.

import { h } from "./dom.js";
import { localZone } from "./format.js";
import { signOut } from "./session.js";
import { themeChooser } from "./theme.js";
import { attempt } from "./ui/notice.js";

const sections = [["Jobs", "#/"], ["History", "#/history"], ["Plans", "#/plans"], ["Slaves", "#/slaves"], ["Actions", "#/actions"]];

export function shell(session, section, key, view) {
  return [
    h("a.skip", { href: "#/", onclick: skipToContent }, "Skip to the content"),
    h("header.bar", h("div.bounds",
      h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "Millrace"),
      h("nav", { "aria-label": "Sections" }, sections.map(([name, href]) => h("a", { href, "aria-current": name === section && "page" }, name))),
      h("div.account",
        session.name && h("span.who", session.name),
        session.role === "reader" && h("span.tag", "Read-only"),
        h("button.plain", { type: "button", onclick: () => attempt(signOut) }, "Sign out")))),
    h("main.bounds", { key }, view),
    h("footer.bounds", h("span", `Millrace ${session.version}`), h("span", `Times are in ${localZone}`), themeChooser()),
  ];
}

// The fragment holds the route, so it cannot point at an element.
function skipToContent(event) {
  event.preventDefault();
  document.querySelector("h1").focus();
}
