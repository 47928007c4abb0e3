"""Runs in Paddle 3 what umiak exports, and in umiak the models that Paddle exports.

Every case has unknown sizes, and is run at three. Paddle runs each through jit.load,
static.load_inference_model and paddle.inference. With --pdmodel both libraries work under
FLAGS_enable_pir_api=0, Paddle may be 2.6, and it only runs what umiak exports.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import umiak
from tests.exporting import export_cases, state_cases
from tests.exporting.export_models import (
    MODELS,
    SIZES,
    arrays_of,
    differences,
    outputs_of,
    specs_of,
)
from tests.processes import PATH_TO_TESTS
from tests.schema import op_cases

LABELS = [*export_cases.LABELS, *op_cases.CASES, *(f"state/{x}" for x in state_cases.STEPS)]


def case(label):
    if label.startswith("state/"):
        return state_cases.Stateful(state_cases.STEPS[label.removeprefix("state/")]), ["m"]
    return (op_cases if label in op_cases.CASES else export_cases).case(label)


def attempt(doing, function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return [f"umiak fails in {doing}: {error!r}"]


def save(label, prefix):
    function, names = case(label)
    umiak.jit.save(function, prefix, specs_of(names))
    for number, sizes in enumerate(SIZES):
        np.savez(f"{prefix}-{number}.npz", *outputs_of(function, arrays_of(names, sizes)))
    return []


def lacks_pdmodel(label):
    function, names = case(label)
    with tempfile.TemporaryDirectory() as folder:
        findings = attempt("saving", umiak.jit.save, function, f"{folder}/model", specs_of(names))
    is_refused = bool(findings) and "a .pdmodel cannot hold" in findings[0]
    if is_refused:
        print(label, findings[0], sep="\n    ")
    return is_refused


def load(label, prefix):
    layer, findings = umiak.jit.load(prefix), []
    for number, sizes in enumerate(SIZES):
        expected = list(np.load(f"{prefix}-{number}.npz").values())
        findings += differences(outputs_of(layer, arrays_of(MODELS[label][1], sizes)), expected)
    return [f"Paddle's export in umiak: {finding}" for finding in findings]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="matches the cases' labels")
    parser.add_argument("--paddle-python", metavar="PATH", required=True)
    parser.add_argument("--pdmodel", action="store_true", help="compares the older form")
    args = parser.parse_args()
    if args.pdmodel:
        os.environ["FLAGS_enable_pir_api"] = "0"  # noqa: SIM112
    labels = {x: str(i) for i, x in enumerate(LABELS) if re.search(args.pattern, x)}
    if args.pdmodel:
        labels = {x: number for x, number in labels.items() if not lacks_pdmodel(x)}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "paddle").mkdir()
        findings = {x: attempt("saving", save, x, f"{folder}/umiak/{labels[x]}") for x in labels}
        saved = {label: (labels[label], case(label)[1]) for label in labels if not findings[label]}
        Path(folder, "cases.json").write_text(json.dumps(saved))
        command = [args.paddle_python, "-m", "tests.exporting.exports_in_paddle", folder]
        environment = {**os.environ, "OMP_NUM_THREADS": "1", "PYTHONPATH": PATH_TO_TESTS}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stderr[-3000:])
        for label, found in json.loads(Path(folder, "report.json").read_text()).items():
            findings[label] += found
            if label in MODELS and not args.pdmodel:
                findings[label] += attempt(
                    "loading", load, label, f"{folder}/paddle/{labels[label]}"
                )
    differing = {label: found for label, found in findings.items() if found}
    for label, found in differing.items():
        print(label, *dict.fromkeys(found), sep="\n    ")
    print(f"{len(labels) - len(differing)} of {len(labels)} cases agree")
    sys.exit(1 if differing else 0)


if __name__ == "__main__":
    main()
