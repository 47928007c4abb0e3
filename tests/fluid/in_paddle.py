"""Paddle 1.8.5's side of the comparison: `in_paddle.py FOLDER PATTERN`.

It observes and saves each case, loads what umiak saved, and writes `report.json`.
"""

import json
import os
import re
import sys

import paddle.fluid

sys.modules["umiak"] = paddle

from tests.fluid import exchange_files  # noqa: E402
from tests.fluid.fluid_table import all_cases, fingerprint, observe  # noqa: E402

PLACE = paddle.fluid.CPUPlace()


def attempt(function, *arguments):
    try:
        return {"result": function(*arguments)}
    except Exception as error:
        return {"error": " ".join(repr(error).split("Summary:")[-1].split())[:400]}


def fingerprints(label):
    return {key: fingerprint(value) for key, value in observe(label, PLACE).items()}


def main(folder, pattern):
    report = {
        label: {
            "observing": attempt(fingerprints, label),
            "saving": attempt(
                exchange_files.save, label, os.path.join(folder, "paddle", label), PLACE
            ),
            "loading": attempt(
                exchange_files.load, label, os.path.join(folder, "umiak", label), PLACE
            ),
        }
        for label in all_cases()
        if re.search(pattern, label)
    }
    with open(os.path.join(folder, "report.json"), "w") as file:
        json.dump(report, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
