// Chooses the screen from the address, and handles the keyboard shortcuts.

import { openCorpus, refresh } from "./corpus.js";
import { button, card, fill, h, notice, text } from "./dom.js";
import { undo } from "./edits.js";
import { exportScreen } from "./export.js";
import { intentScreen } from "./intent.js";
import { jobCard } from "./job.js";
import { mapScreen } from "./map.js";
import { overviewScreen } from "./overview.js";
import { addScreen, startScreen } from "./start.js";
import { tryScreen } from "./try.js";

const SCREENS = {
  "": ["Overview", overviewScreen],
  map: ["Map", mapScreen],
  try: ["Try it", tryScreen],
  export: ["Export", exportScreen],
  add: ["Add messages", addScreen],
};
const [screen, tabs, tools] = ["screen", "tabs", "tools"].map((id) => document.getElementById(id));
let turn = 0;

async function build() {
  const [path, search] = location.hash.slice(2).split("?");
  const [, corpusId, name = "", intentId] = path.split("/").map(encodeURIComponent);
  if (!corpusId) return { content: await startScreen() };
  const view = await openCorpus(corpusId);
  view.query = new URLSearchParams(search);
  const current = name in SCREENS ? name : "";
  const links = Object.entries(SCREENS).map(([own, [title]]) =>
    h("a", { href: `${view.link}/${own}`, "aria-current": own === current && "page" }, title),
  );
  let content;
  if (!view.job && current !== "add") content = [h("h1", {}, text(view.corpus.name ?? "Messages")), jobCard(view)];
  else content = await (name === "intents" ? intentScreen(view, intentId) : SCREENS[current][1](view));
  return { content, links, tool: view.job && button("Undo", () => undo(view), { key: "u" }) };
}

function failure(error) {
  const actions = h("div.actions", {}, button("Try again", refresh), h("a.button", { href: "#/" }, "Go to the start"));
  return { content: [h("h1", {}, "This cannot be shown"), card(null, notice("error", error.message), actions)] };
}

async function show({ type }) {
  const own = ++turn;
  screen.setAttribute("aria-busy", "true");
  const { content, links, tool } = await build().catch(failure);
  if (own !== turn) return;
  const focused = document.activeElement.id;
  fill(screen, content).removeAttribute("aria-busy");
  fill(tabs, links);
  fill(tools, tool, h("a", { href: "docs" }, "API"));
  document.title = `${screen.querySelector("h1").textContent} · intentscout`;
  if (type === "hashchange") scrollTo(0, 0);
  const next = screen.querySelector("[autofocus]") ?? (type === "refresh" && document.getElementById(focused));
  if (type !== "load" || next) (next || screen).focus({ preventScroll: true });
  screen.querySelector(".queue [aria-current]")?.scrollIntoView({ block: "nearest" });
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");
  if (isTyping && event.key === "Escape" && !event.target.closest("dialog")) screen.focus({ preventScroll: true });
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  // A key pressed while the next screen loads would act on the one before it.
  if (screen.hasAttribute("aria-busy")) return;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input")) target.select();
  else target.click();
});
addEventListener("hashchange", show);
addEventListener("refresh", show);
show({ type: "load" });
