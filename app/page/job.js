// Shows a running job, or offers to start one.

import { get, post } from "./api.js";
import { refresh } from "./corpus.js";
import { button, card, counted, h, hint, notice } from "./dom.js";

const POLL_MILLISECONDS = 300;
const STAGES = {
  queued: "Waiting for a worker",
  loading: "Getting ready",
  encoding: "Reading the messages",
  "pre-training": "Learning what belongs together",
  estimating: "Counting the intents",
  clustering: "Grouping the messages",
  "fine-tuning": "Training on your messages",
  naming: "Naming the intents",
  publishing: "Saving the results",
};

/** Nothing, when the results are up to date. */
export function jobCard(view) {
  const newest = view.newestJob;
  if (newest?.finished_at === null) return progressCard(newest);
  const waiting = view.corpus.utterance_count - (view.job?.utterance_count ?? 0);
  const failure = newest?.status === "failed" && notice("error", `The last run failed. ${newest.error}`);
  if (!waiting && !failure) return null;
  const run = () => post("jobs/discover", { corpus_id: view.corpus.id }).then(refresh);
  const cancelled = newest?.status === "cancelled" && "The last run was cancelled. ";
  const state = h("p.grow", {}, cancelled, waiting > 0 && `${counted(waiting, "row")} not yet analysed.`);
  return card(null, failure, h("div.line", {}, state, button("Find intents", run, { kind: "primary" })));
}

function progressCard(job) {
  const [stage, left] = [h("strong", { "aria-live": "polite" }), hint()];
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const cancel = button("Cancel", () => post(`jobs/${job.id}/cancel`).then(refresh));
  const element = card(null, h("div.line", {}, h("div.grow", {}, stage, left), cancel), bar);

  function show({ progress, finished_at }) {
    if (finished_at) return refresh();
    if (stage.textContent !== STAGES[progress.stage]) stage.textContent = STAGES[progress.stage];
    left.textContent = `${timeLeft(progress.seconds_left)}You can leave this page; the work goes on.`;
    bar.value = progress.fraction;
    setTimeout(poll, POLL_MILLISECONDS);
  }

  async function poll() {
    try {
      const now = element.isConnected && (await get(`jobs/${job.id}`));
      if (element.isConnected) show(now);
    } catch (error) {
      left.textContent = error.message;
      setTimeout(poll, 10 * POLL_MILLISECONDS);
    }
  }

  show(job);
  return element;
}

function timeLeft(seconds) {
  if (!seconds) return "";
  const [size, unit] = seconds < 90 ? [1, "second"] : seconds < 5400 ? [60, "minute"] : [3600, "hour"];
  return `About ${counted(Math.round(seconds / size), unit)} left. `;
}
