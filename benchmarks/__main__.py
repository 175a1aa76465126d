"""python -m benchmarks DATA_FOLDER [SUITE...]: measure what is not saved yet, then print the tables."""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from statistics import mean, median
from typing import Any

from app.settings import Settings
from benchmarks import quality_suites, timing_suites
from benchmarks.bench import Bench
from benchmarks.service import Service
from intentscout.client import Client
from intentscout.serve import local_service, private_service

Record = dict[str, Any]

SUITES = timing_suites.SUITES | quality_suites.SUITES


def main() -> None:
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of CSV files with the columns text, label and split")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}, or all but workers")
    parser.add_argument("--cases", nargs="+", metavar="CASE", help="in place of each suite's own")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--method")
    parser.add_argument("--effort")
    parser.add_argument("--bertopic", type=Path, metavar="PYTHON", help="a Python with BERTopic, for speed and scale")
    parser.add_argument("--configured", action="store_true", help="use the database and broker of the settings")
    parser.add_argument("--results", type=Path, default=Path("benchmark-results.jsonl"), help="delete it to start over")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)}")

    settings = Settings()
    has_broker = arguments.configured and settings.broker_url is not None
    if has_broker != ("workers" in arguments.suites):
        parser.error("the suite workers, and no other, needs --configured with INTENTSCOUT_BROKER_URL")

    options = {name: value for name in ("method", "effort") if (value := getattr(arguments, name))}
    arguments.results.touch()
    records = [json.loads(line) for line in arguments.results.read_text().splitlines()]
    service = local_service(settings, runs_jobs=True) if arguments.configured else private_service(settings)
    with service as (url, key), Client(url, key) as client:
        bench = Bench(arguments.data, Service(client, options), key, arguments.bertopic)
        if not has_broker:
            # One small job, so that the worker has finished starting before anything is timed.
            bench.service.discover(["warm up with a first text", "and with a second one"])
        for name in arguments.suites or [name for name in SUITES if name != "workers"]:
            suite = SUITES[name]
            cases = arguments.cases or suite.cases
            runs: list[list[Any]] = [
                [name, case, seed, *options.values()]
                for case in cases
                for seed in range(arguments.seeds if suite.needs_seeds else 1)
            ]
            for run in runs:
                if not any(record["run"] == run for record in records):
                    records.append({"run": run, "figures": suite.measure(bench, run[1], run[2])})
                    with arguments.results.open("a") as file:
                        print(json.dumps(records[-1]), file=file)
                    print(*run, file=sys.stderr)
            _print_table(name, [record for record in records if record["run"] in runs])


def _print_table(name: str, records: list[Record]) -> None:
    columns = list(dict.fromkeys(column for record in records for column in record["figures"]))

    def print_row(title: str, chosen: list[Record], average: Any = mean) -> None:
        values = ([record["figures"][c] for record in chosen if c in record["figures"]] for c in columns)
        print("|", " | ".join([title, *(f"{average(each):.1f}" if each else "" for each in values)]), "|")

    print(f"\n| {' | '.join([name, *columns])} |\n{'| --- ' * (len(columns) + 1)}|")
    for case in dict.fromkeys(record["run"][1] for record in records):
        print_row(case, [record for record in records if record["run"][1] == case])
    print_row("mean", records)
    print_row("median", records, median)
    sys.stdout.flush()


if __name__ == "__main__":
    main()
