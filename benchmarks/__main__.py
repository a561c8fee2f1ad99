"""Run benchmark suites, keep their rows in benchmark-results/, and print them as Markdown."""

import argparse
import json
import re
import warnings
from importlib import import_module
from pathlib import Path

from benchmarks import harness, page

SUITES = (
    "neighbors",
    "sampling",
    "trees",
    "tables",
    "study",
    "commands",
    "release",
    "scale",
    "automl",
)
RESULTS = Path("benchmark-results")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
    parser.add_argument("--only", default="", metavar="REGEX", help="match 'job, data'")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    RESULTS.mkdir(exist_ok=True)
    for suite in arguments.suites or SUITES:
        path = RESULTS / f"{suite}.json"
        rows = json.loads(path.read_text("utf-8")) if arguments.only and path.exists() else {}
        print(f"\n## {suite}\n\n{page.HEADER}", flush=True)
        for case in import_module(f"benchmarks.{suite}").cases():
            if re.search(arguments.only, name := f"{case.job}, {case.data}"):
                rows[name] = harness.run(case)
                print(page.line(rows[name]), flush=True)
                path.write_text(json.dumps(rows, indent=1), "utf-8")


if __name__ == "__main__":
    main()
