// The first screen, and the one that adds a week's messages.

import { all, request } from "./api.js";
import { refresh } from "./corpus.js";
import { ask, button, card, counted, h, hint, text } from "./dom.js";
import { uploader } from "./upload.js";

export async function startScreen() {
  const corpora = await all("corpora");
  return h(
    "div.narrow",
    {},
    h("h1", {}, "What is your chatbot missing?"),
    h("p.lead", {}, "Bring the messages that it did not understand. See which intents they hold, and take training data back."),
    corpora.length > 0 && card("Your corpora", h("ul.rows", {}, corpora.map(corpusRow))),
    uploader(null),
  );
}

export function addScreen(view) {
  return h(
    "div.narrow",
    {},
    h("h1", {}, "Add messages"),
    h("p.lead", {}, "Add this week's log. Intents keep their names, and what you accepted or dismissed still holds."),
    uploader(view.corpus),
  );
}

function corpusRow(corpus) {
  const name = corpus.name ?? "Unnamed corpus";
  const made = new Date(corpus.created_at).toLocaleDateString("en", { dateStyle: "medium" });
  async function remove() {
    const warning = h("p", {}, "The messages, results and decisions of ", text(name), " will be gone for good.");
    if (!(await ask("Delete this corpus?", "Delete", warning))) return;
    await request("DELETE", `corpora/${corpus.id}`);
    refresh();
  }
  const link = h("a.name", { href: `#/corpora/${corpus.id}` }, text(name));
  return h(
    "li",
    {},
    h("div.grow", {}, link, hint(`${counted(corpus.utterance_count, "row")} · since ${made}`)),
    button("Delete", remove, { kind: "quiet", "aria-label": `Delete ${name}` }),
  );
}
