"""Checks that each model gives its expected outputs, by each road.

Usage: `check_models.py FOLDER [DEVICE]`.
"""

import sys
from pathlib import Path

import numpy as np

import umiak
from umiak import fluid, inference, static


def by_predictor(folder, optimize=True):
    config = inference.Config(folder)
    config.switch_ir_optim(optimize)
    if umiak.get_device() != "cpu":
        config.enable_use_gpu(100, 0)
    predictor = inference.create_predictor(config)
    return lambda x: predictor.run([umiak.to_tensor(x)])


def by_plain_predictor(folder):
    return by_predictor(folder, optimize=False)


def by_executor(folder):
    executor, scope = static.Executor(), static.Scope()
    with static.scope_guard(scope):
        program, (name,), targets = (
            fluid.io.load_inference_model(folder, executor)
            if (folder / "__model__").exists()
            else static.load_inference_model(folder, executor)
        )
    return lambda x: executor.run(program, {name: x}, targets, scope=scope)


def by_layer(folder):
    layer = umiak.jit.load(folder)

    def run(x):
        found = layer(umiak.to_tensor(x))
        return found if isinstance(found, list) else [found]

    return run


def check(folder):
    expected = np.load(folder.with_name(folder.name.removesuffix("_reexport")) / "expected.npz")
    worst = 0.0
    for road in by_predictor, by_plain_predictor, by_executor, by_layer:
        model = road(folder)
        for case in (key.removesuffix("_x") for key in expected if key.endswith("_x")):
            wanted = [expected[key] for key in sorted(expected) if key.startswith(f"{case}_y")]
            for found, right in zip(model(expected[f"{case}_x"]), wanted, strict=True):
                np.testing.assert_allclose(np.array(found), right, rtol=0, atol=2e-4, strict=True)
                worst = max(worst, np.abs(np.array(found) - right).max())
    print(f"{folder.name} gives its outputs, to {worst:.1e}")


if __name__ == "__main__":
    root = Path(sys.argv[1])
    umiak.set_device(sys.argv[2] if sys.argv[2:] else "cpu")
    programs = [*root.glob("*/__model__"), *root.glob("*/*.pdiparams")]
    assert programs
    for program in sorted(programs):
        check(program.parent)
