// Chooses a bot, previews its file, and downloads it.

import { get, request } from "./api.js";
import { button, card, counted, field, h, hint, load, notice, select, text } from "./dom.js";

const BOTS = {
  rasa: ["Rasa", "Put it beside your NLU data, and list the new intents in domain.yml."],
  dialogflow_cx: ["Dialogflow CX", "Import it on the Intents page, and choose to merge with existing intents."],
  watson: ["Watson", "Upload it as intents or as actions."],
  lex: ["Amazon Lex", "Add each intent's sample utterances to your bot."],
};
const TABLES = {
  csv: ["Spreadsheet", "Every row with its intent, as CSV."],
  jsonl: ["JSON Lines", "Every row with its intent."],
};

export function exportScreen(view) {
  const formats = { ...BOTS, ...TABLES };
  const first = view.query.get("format") in formats ? view.query.get("format") : "rasa";
  const choice = ([value, [title]]) =>
    h("label.choice", {}, h("input", { type: "radio", name: "format", value, checked: value === first }), title);
  const choices = h("fieldset", {}, h("legend", {}, "Format"), Object.entries(formats).map(choice));
  const hasAccepted = view.clusters.some((cluster) => cluster.status === "accepted");
  const scopes = [["known accepted", "Known and accepted"], ["accepted", "Accepted only"], ["known accepted proposed", "All but dismissed"]];
  const scope = select(scopes, { value: scopes[hasAccepted ? 0 : 2][0] });
  const most = select(["10", "25", "50", "100", "500"].map((value) => [value, value]), { value: "50" });
  const [mask, labelled] = [true, false].map((checked) => h("input", { type: "checkbox", checked }));
  const forBots = h(
    "div.stack",
    {},
    field("Intents", scope),
    field("Most examples of each", most),
    h("label.check", {}, labelled, "Include the bot's own examples"),
  );
  const preview = h("div", { "aria-live": "polite" });

  function draw() {
    const format = choices.querySelector(":checked").value;
    history.replaceState(null, "", `${view.link}/export?format=${format}`);
    forBots.hidden = format in TABLES;
    const options = [["format", format], ["mask", mask.checked]];
    if (format in BOTS) {
      options.push(["max_examples", most.value], ["include_labeled", labelled.checked]);
      options.push(...scope.value.split(" ").map((status) => ["status", status]));
    }
    load(preview, () => previewCard(`jobs/${view.job.id}/export`, options, formats[format][1]));
  }

  const settings = card(null, choices, forBots, h("label.check", {}, mask, "Mask e-mail addresses and long numbers"));
  settings.addEventListener("change", draw);
  draw();
  return [h("h1.title", {}, "Export"), h("div.export", {}, settings, preview)];
}

async function previewCard(path, options, advice) {
  const file = await get(`${path}/preview`, options);
  if (!file.example_count) return card(null, h("p.empty", {}, "There is nothing to export yet. Accept an intent, or choose other intents here."));
  async function download() {
    const href = URL.createObjectURL(await (await request("GET", `${path}?${new URLSearchParams(options)}`)).blob());
    h("a", { href, download: file.filename }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const summary = h("strong", {}, `${counted(file.example_count, "message")} of ${counted(file.intent_count, "intent")}`);
  const renamed = Object.entries(file.renamed).map(([name, legal]) => notice("warning", "This platform forbids the name ", text(name), `, so the file has ${legal}.`));
  return card(
    null,
    h("div.line", {}, h("div.grow", {}, summary, hint(advice)), button("Download", download, { kind: "primary" })),
    renamed,
    file.masked_count > 0 && hint(`Private details were masked in ${counted(file.masked_count, "message")}.`),
    file.cleaned_count > 0 && hint(`Line breaks or markup were taken out of ${counted(file.cleaned_count, "message")}.`),
    h("pre", { tabindex: 0, role: "region", "aria-label": "The start of the file" }, file.content),
  );
}
