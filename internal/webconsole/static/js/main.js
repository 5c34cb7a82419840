// Chooses the page of the address, and shows it.
//
// A page is an async function of the route. It returns a title, a view and the pause before
// it is loaded again. While its key (or else its path) stays the same, so does the focus.

import { Problem } from "./api.js";
import { h, render } from "./dom.js";
import { keepFresh } from "./live.js";
import { actionsPage } from "./pages/actions.js";
import { historyPage } from "./pages/history.js";
import { jobsPage } from "./pages/jobs.js";
import { planPage, plansPage } from "./pages/plans.js";
import { runPage } from "./pages/run.js";
import { signInPage } from "./pages/signin.js";
import { slavesPage } from "./pages/slaves.js";
import { currentRoute } from "./router.js";
import { forgetSession, requireSession } from "./session.js";
import { shell } from "./shell.js";
import { closeDialog } from "./ui/dialog.js";
import { empty, heading } from "./ui/parts.js";

const routes = [
  [/^\/$/, "Jobs", jobsPage],
  [/^\/history$/, "History", historyPage],
  [/^\/runs\/(\d+)(?:\/(partitions|rejects))?$/, "History", runPage],
  [/^\/plans$/, "Plans", plansPage],
  [/^\/plans\/(\d+)$/, "Plans", planPage],
  [/^\/slaves$/, "Slaves", slavesPage],
  [/^\/actions$/, "Actions", actionsPage],
  [/^/, "", () => deadEnd(404, "The console has no page at this address.")],
];

let shownKey, shownPath;

async function load() {
  const { path, query } = currentRoute();
  const [pattern, section, page] = routes.find(([pattern]) => pattern.test(path));
  let session, content;
  try {
    session = await requireSession();
    content = await page(query, ...path.match(pattern).slice(1));
  } catch (error) {
    // What is on the screen stays there while its source is out of reach, but not under another address.
    if (!(error instanceof Problem) || (error.passing && (!session || path === shownPath))) throw error;
    if (error.status === 401) {
      forgetSession();
      return signInPage();
    }
    content = { ...deadEnd(error.status, error.message), pause: error.passing && 500 };
  }
  const key = content.key ?? path;
  return { ...content, key, path, view: session ? shell(session, section, key, content.view) : h("main", content.view) };
}

function deadEnd(status, reason) {
  const title = status === 404 ? "Not found" : "This cannot be shown";
  return { key: "dead end", title, view: [heading(title), h("div.card", empty("warning", reason, h("a", { href: "#/" }, "Go to the jobs")))] };
}

function show({ key, path, title, view }) {
  const moved = key !== shownKey;
  const first = shownKey === undefined;
  [shownKey, shownPath] = [key, path];
  if (moved) closeDialog();
  const focused = document.activeElement;
  document.title = `${title} · Millrace`;
  render(document.getElementById("app"), view);
  if (moved) scrollTo(0, 0);

  const start = document.querySelector("#app [autofocus]") ?? (first ? null : document.querySelector("h1"));
  if (moved || !focused.isConnected) start?.focus({ preventScroll: true });
}

keepFresh(load, show);
