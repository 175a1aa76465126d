// Shows where a typed message would land.

import { post } from "./api.js";
import { badge, nameLink } from "./corpus.js";
import { card, form, h, hint, load, percent, text } from "./dom.js";

export function tryScreen(view) {
  const input = h("input.grow", { required: true, autofocus: true, dir: "auto", "aria-label": "Message", placeholder: "Type what a customer might say" });
  const answers = h("div", { "aria-live": "polite" });
  function send() {
    const message = input.value;
    answers.prepend(load(h("div"), () => answer(view, message), "Thinking. The first message takes a few seconds…"));
    input.value = "";
  }
  return h(
    "div.narrow",
    {},
    h("h1", {}, "Try it"),
    h("p.lead", {}, "See where a message lands. Your bot gets the same answer, with your edits included."),
    card(null, form(send, h("div.line", {}, input, h("button.primary", {}, "Classify")))),
    answers,
  );
}

async function answer(view, message) {
  const [result] = (await post(`${view.path}/classify`, { texts: [message] })).results;
  const [own, nearest] = [result.cluster_id, result.nearest_cluster_id].map((id) => view.byId.get(id));
  const bubble = h("p.bubble", { dir: "auto" }, message);
  if (own) {
    const verdict = h("p", {}, nameLink(view, own), " ", badge(own));
    return card(null, bubble, verdict, hint(`Confidence ${percent(result.confidence)} · like “`, text(own.examples[0]), "”"));
  }
  const lead = result.status === "dismissed" ? "It belongs to one that was dismissed: " : "The nearest is ";
  return card(null, bubble, h("p", {}, h("strong", {}, result.name ?? "No intent")), nearest && hint(lead, nameLink(view, nearest)));
}
