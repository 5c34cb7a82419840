// The theme follows the system's, unless this browser has been told otherwise.

import { h } from "./dom.js";

const storageKey = "millrace-theme";
const root = document.documentElement;

root.dataset.theme = localStorage.getItem(storageKey) ?? "system";

export function themeChooser() {
  const onchange = ({ target }) => localStorage.setItem(storageKey, (root.dataset.theme = target.value));
  return h("label.inline", "Theme", h("select", { name: "theme", value: root.dataset.theme, onchange },
    h("option", { value: "system" }, "System"), h("option", { value: "light" }, "Light"), h("option", { value: "dark" }, "Dark")));
}
