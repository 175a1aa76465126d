"""Times how long the review page takes to open its overview and an intent, on a large job and on the sample log."""

import shutil
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.data import Rows
from benchmarks.scores import Figures
from intentscout.client import Client

ROWS = 100_000
INTENTS = 300
_LOADS = 9
_SAMPLE_LOG = Path(__file__).parent.parent / "examples/support_log.csv"
# Milliseconds from the start of the navigation to the frame after the screen was drawn.
_WATCH = """window.drawn = new Promise((done) => new MutationObserver(() => {
  if (document.querySelector("main h1")) requestAnimationFrame(() => setTimeout(() => done(performance.now())));
}).observe(document, {childList: true, subtree: true}))"""


def time_page(client: Client, key: str, rows: Rows) -> Figures:
    """Each is the median of fresh page loads. The intent is the largest."""
    utterances = [
        {"text": text, "timestamp": f"2027-01-{1 + 28 * index // ROWS:02}"}
        for index, text in enumerate(islice(cycle(rows.texts), ROWS))
    ]
    jobs = {
        "sample": client.discover(client.upload("/corpora", [_SAMPLE_LOG])["id"]),
        "large": client.discover(client.post("/corpora", utterances=utterances)["id"], k=INTENTS),
    }
    figures = {}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.add_init_script(f"try {{ sessionStorage.setItem('key', '{key}') }} catch {{}} {_WATCH}")
        for name, job in jobs.items():
            largest = client.get(f"/jobs/{job['id']}/clusters", limit=1)["items"][0]
            for screen, path in (("overview", ""), ("intent", f"intents/{largest['intent_id']}")):
                times = []
                for _ in range(_LOADS):
                    page.goto("about:blank")
                    page.goto(f"{client.url}/#/corpora/{job['corpus_id']}/{path}")
                    page.wait_for_selector("main:has(h1):not(:has([aria-busy]))")
                    times.append(page.evaluate("drawn"))
                figures[f"{name}_{screen}_ms"] = median(times)
    return figures
