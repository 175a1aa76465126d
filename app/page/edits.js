// Makes edits. Each carries the review version on screen, so that it cannot overwrite a colleague's unseen.

import { all, get, patch, post } from "./api.js";
import { go, holds, refresh } from "./corpus.js";
import { ask, button, counted, field, fill, h, hint, text, toast } from "./dom.js";

const NOISE = "noise";

async function send(view, call, path, body) {
  try {
    return await call(path, { ...body, version: view.corpus.review_version });
  } catch (error) {
    if (error.status === 409) refresh();
    throw error;
  }
}

/** `edit` is the logged edit, or else is read from the log. */
async function done(view, link, edit) {
  edit ??= (await get(`${view.path}/edits`, { limit: 1 })).items[0];
  toast(text(edit.description), button("Undo", () => undo(view, edit.id), { kind: "link" }));
  go(link ?? location.hash);
}

export async function undo(view, editId) {
  const path = `${view.path}/undo`;
  const edit = await (editId ? post(path, { edit_id: editId }) : send(view, post, path, {}));
  toast("Undone: ", text(edit.description));
  go(location.hash.includes("/intents/") && edit.intent_ids.length ? `${view.link}/intents/${undoneIntent(edit)}` : location.hash);
}

const undoneIntent = (edit) => (edit.action === "move" ? edit.intent_ids.at(-1) : edit.intent_ids[0]);

export async function update(view, cluster, changes, nextLink) {
  const intent = await send(view, patch, `intents/${cluster.intent_id}`, changes);
  if (intent.version > view.corpus.review_version) await done(view, nextLink);
}

export async function accept(view, cluster, collisions, nextLink) {
  const rivals = (await collisions).filter((other) => other.collides).map((other) => other.name);
  const warning = h("p", {}, "A bot would often mistake it for ", text(rivals.join(" or ")), ". Merging may serve you better.");
  if (rivals.length && !(await ask("This intent collides with another", "Accept anyway", warning))) return;
  await update(view, cluster, { status: "accepted" }, nextLink);
}

export async function merge(view, cluster, intoId, nextLink) {
  intoId ??= await chooseIntent(view, "Merge into which intent?", "Merge", cluster);
  if (intoId) await done(view, nextLink, await send(view, post, `intents/${cluster.intent_id}/merge`, { into: intoId }));
}

export async function split(view, cluster, ids) {
  const name = h("input", { maxlength: 200, dir: "auto", placeholder: "Leave empty for a suggestion" });
  const what = ids.length
    ? `The ${counted(ids.length, "ticked message")} will become a new intent.`
    : "It will be cut into its two natural halves. To choose for yourself, tick some messages first.";
  if (!(await ask("Split this intent", "Split", hint(what), field("Name of the new intent", name)))) return;
  const body = { utterance_ids: ids.length ? ids : null, name: name.value.trim() || null };
  const edit = await send(view, post, `intents/${cluster.intent_id}/split`, body);
  await done(view, `${view.link}/intents/${edit.intent_ids.at(-1)}`, edit);
}

export async function move(view, ids, from) {
  if (!ids.length) return toast("Tick the messages to move first.");
  const title = `Move ${counted(ids.length, "message")} to which intent?`;
  const into = await chooseIntent(view, title, "Move", from, [NOISE, "No intent (noise)"]);
  if (!into) return;
  await done(view, null, await send(view, post, `${view.path}/move`, { utterance_ids: ids, into: into === NOISE ? null : into }));
}

async function chooseIntent(view, title, confirm, except, ...more) {
  const intents = (await all(`${view.path}/intents`)).filter((intent) => intent.id !== except?.intent_id);
  intents.sort((a, b) => a.name.localeCompare(b.name));
  const options = intents.map(({ id, name, status }) => [id, status === "proposed" ? name : `${name} (${status})`]);
  const list = h("select", { size: 8, required: true, "aria-label": "Intent" });
  function narrow() {
    const shown = [...options, ...more].filter(([, label]) => holds(label, search.value));
    fill(list, shown.map(([value, label]) => h("option", { value }, label))).selectedIndex = search.value ? 0 : -1;
  }
  const onkeydown = ({ key }) => key === "ArrowDown" && list.focus();
  const search = h("input", { placeholder: "Type to narrow", "aria-label": "Narrow the list", oninput: narrow, onkeydown });
  narrow();
  return (await ask(title, confirm, search, list)) && list.value;
}
