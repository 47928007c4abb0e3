"""Compares umiak with Paddle 1.8.5 on the fluid cases, and in the files that each saves."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.fluid import exchange_files
from tests.fluid.fluid_table import RECORD, all_cases, differences, observe
from tests.processes import PATH_TO_TESTS
from umiak import fluid

PLACE = fluid.CPUPlace()


def attempt(doing, function, *arguments):
    try:
        return function(*arguments) or []
    except Exception as error:
        return [f"umiak fails in {doing}: {error!r}"]


def case_findings(label, report, folder):
    for doing, outcome in report.items():
        if "error" in outcome:
            yield f"Paddle fails in {doing}: {outcome['error']}"
    if recorded := report["observing"].get("result"):
        yield from attempt("observing", lambda: differences(observe(label, PLACE), recorded))
    yield from (f"loaded by Paddle: {found}" for found in report["loading"].get("result", ()))
    if "result" in report["saving"]:
        yield from attempt("loading", exchange_files.load, label, f"{folder}/paddle/{label}", PLACE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="matches the cases' labels")
    parser.add_argument("--paddle-python", metavar="PATH", required=True)
    parser.add_argument("--write", action="store_true", help=f"update {RECORD.name}")
    args = parser.parse_args()
    labels = [label for label in all_cases() if re.search(args.pattern, label)]
    with tempfile.TemporaryDirectory() as folder:
        findings = {
            label: attempt("saving", exchange_files.save, label, f"{folder}/umiak/{label}", PLACE)
            for label in labels
        }
        command = [args.paddle_python, "-m", "tests.fluid.in_paddle", folder, args.pattern]
        environment = {**os.environ, "OMP_NUM_THREADS": "1", "PYTHONPATH": PATH_TO_TESTS}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stderr[-3000:])
        reports = json.loads(Path(folder, "report.json").read_text())
        for label in labels:
            findings[label] += case_findings(label, reports[label], folder)
    if args.write:
        record = json.loads(RECORD.read_text()) if args.pattern else {}
        record |= {label: report["observing"].get("result") for label, report in reports.items()}
        lines = [f"{json.dumps(label)}: {json.dumps(record.get(label))}" for label in all_cases()]
        RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    lines = [f"{label}: {finding}" for label, found in findings.items() for finding in found]
    print(*lines, f"{len(labels)} cases, {len(lines)} findings", sep="\n")
    sys.exit(bool(lines))


if __name__ == "__main__":
    main()
