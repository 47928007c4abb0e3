"""Checks that each `__model__` folder gives its expected outputs: `check_models.py FOLDER`."""

import sys
from pathlib import Path

import numpy as np

from umiak import fluid


def check(folder: Path) -> None:
    executor, expected = fluid.Executor(), np.load(folder / "expected.npz")
    with fluid.scope_guard(fluid.Scope()):
        program, (name,), targets = fluid.io.load_inference_model(folder, executor)
        for case in (key.removesuffix("_x") for key in expected if key.endswith("_x")):
            for n, found in enumerate(
                executor.run(program, {name: expected[f"{case}_x"]}, targets)
            ):
                np.testing.assert_allclose(found, expected[f"{case}_y{n}"], rtol=0, atol=2e-4)
    print(f"{folder.name} gives its outputs")


if __name__ == "__main__":
    for model in sorted(Path(sys.argv[1]).glob("*/__model__")):
        check(model.parent)
