"""The scenario table: short programs whose results must be Paddle's, for what is no op or layer.

Each `*_scenarios.py` beside this file has a list `SCENARIOS`:

    Scenario("distribution.Normal:entropy", lambda: umiak.distribution.Normal(0, 2).entropy()),

name    The dotted path of what it tests, and a suffix that tells scenarios apart. Between them, a
        path's scenarios must give each of its arguments a value other than the default.
run     Returns tensors, arrays, PIL images and plain data, nested at will. It runs in an empty
        folder, with fresh automatic names and with `random` and NumPy seeded.
unlike  As for the op table's `Unlike`. An ordinary test holds umiak's own result.
slack   Multiplies the tolerances of scripts/compare.

scripts/compare compares every value. test_scenario_table.py needs no Paddle: it compares
fingerprints with `paddle.json`, which `record.py` writes when Paddle's interpreter runs it.
"""

import contextlib
import importlib
import io
import os
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import umiak

RECORD = Path(__file__).with_name("paddle.json")


@dataclass
class Scenario:
    name: str
    run: Callable
    unlike: str | None = None
    slack: float = 1

    @property
    def path(self):
        return self.name.partition(":")[0]

    def observe(self):
        """Returns the result's `structure` as text, and its arrays and floats."""
        random.seed(0)
        np.random.seed(0)
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            stack.callback(os.chdir, os.getcwd())
            os.chdir(folder)
            stack.enter_context(umiak.utils.unique_name.guard())
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
            arrays, floats = [], []
            structure = outline(self.run(), arrays, floats)
        values = [*arrays, np.array(floats, "float32")] if floats else arrays
        return {"structure": structure} | {f"value {i}": value for i, value in enumerate(values)}


def outline(part, arrays, floats):
    """Describes nested results, and moves their values to the two lists."""
    if isinstance(part, dict):
        items = (f"{key}: {outline(value, arrays, floats)}" for key, value in part.items())
        return f"{{{', '.join(items)}}}"
    if isinstance(part, list | tuple):
        return f"[{', '.join(outline(item, arrays, floats) for item in part)}]"
    if isinstance(part, float | np.floating):
        floats.append(part)
        return "#"
    if isinstance(part, int | np.integer | str | None):
        return str(part)
    arrays.append(np.array(part))
    kind = "Tensor" if isinstance(part, umiak.Tensor) else getattr(part, "mode", "array")
    return f"{kind} {arrays[-1].dtype}{list(arrays[-1].shape)}"


def fingerprint(observation):
    """Returns the structure, and for each value two sums that depend on every element's place."""
    sums = []
    for label, value in observation.items():
        if label != "structure":
            weights = np.random.default_rng(0).uniform(0, 1, (2, value.size))
            finite = np.nan_to_num(value.ravel().astype("float64"), nan=7, posinf=8, neginf=9)
            sums += [float(f"{total:.6g}") for total in weights @ finite]
    return [observation["structure"], sums]


def all_scenarios():
    """The scenarios of every family."""
    families = sorted(Path(__file__).parent.glob("*_scenarios.py"))
    return [
        each
        for path in families
        for each in importlib.import_module(f".{path.stem}", __package__).SCENARIOS
    ]
