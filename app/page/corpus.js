// A corpus with its latest results, as every screen of it needs them.

import { all, get } from "./api.js";
import { h, text } from "./dom.js";

export const KINDS = { new: "New", accepted: "Accepted", known: "Known", dismissed: "Dismissed", junk: "Junk" };

let cached = {};

export async function openCorpus(id) {
  const [corpus, newest] = await Promise.all([get(`corpora/${id}`), get("jobs", { corpus_id: id, limit: 1 })]);
  const jobId = corpus.latest_job_id;
  const key = `${jobId} ${corpus.review_version}`;
  if (cached.key !== key) {
    const [job, clusters] = jobId ? await Promise.all([get(`jobs/${jobId}`), all(`jobs/${jobId}/clusters`)]) : [null, []];
    cached = { key, job, clusters };
  }
  const { job, clusters } = cached;
  const byId = new Map(clusters.map((cluster) => [cluster.id, cluster]));
  return { corpus, job, clusters, byId, newestJob: newest.items[0], path: `corpora/${id}`, link: `#/corpora/${id}` };
}

export const kindOf = (cluster) => (cluster.status !== "proposed" ? cluster.status : cluster.is_junk ? "junk" : "new");
export const badge = (cluster) => h(`span.badge.${kindOf(cluster)}`, {}, KINDS[kindOf(cluster)]);
export const intentLink = (view, cluster) => `${view.link}/intents/${cluster.intent_id}`;
export const nameLink = (view, cluster) => h("a.name", { href: intentLink(view, cluster) }, text(cluster.name));

const plain = (name) => name.toLowerCase().replaceAll("_", " ");
export const holds = (name, typed) => plain(name).includes(plain(typed).trim());

/** Draws the current screen again, with fresh data. */
export const refresh = () => dispatchEvent(new Event("refresh"));

export function go(link) {
  if (location.hash === link) refresh();
  else location.hash = link;
}
