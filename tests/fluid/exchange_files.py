"""Saves each case's variables and model, or loads another library's. Paddle runs this too."""

import json
import os

import numpy as np

from tests.fluid.fluid_table import Built, differences, feed_of, fingerprint
from umiak import fluid

LAYOUTS = {"apart": None, "together": "variables"}


def described(results):
    lods = {f"LoD {n}": result.lod() for n, result in enumerate(results)}
    return {**lods, **{f"result {n}": np.array(result) for n, result in enumerate(results)}}


def save(label, folder, place):
    built, expected = Built(label, place), {}
    for _ in range(built.case.steps):
        built.run([])
    with fluid.scope_guard(built.scope):
        for layout, file in LAYOUTS.items() if built.kept else ():
            fluid.io.save_persistables(
                built.executor, os.path.join(folder, layout), built.main, file
            )
            expected[layout] = {name: built.value(name) for name in built.kept}
        # Paddle cannot export a result that is bool.
        targets = [x for x in built.results if x.dtype != fluid.core.VarDesc.VarType.BOOL]
        if built.case.exports and targets:
            model, testing = os.path.join(folder, "model"), built.main.clone(for_test=True)
            expected["model"] = described(built.run(targets, testing))
            fluid.io.save_inference_model(
                model, list(built.feed), targets, built.executor, built.main
            )
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, "expected.json"), "w") as file:
        json.dump(
            {part: {k: fingerprint(v) for k, v in seen.items()} for part, seen in expected.items()},
            file,
        )


def load(label, folder, place):
    """Returns how the loaded variables, and the model's results, differ from the saver's."""
    with open(os.path.join(folder, "expected.json")) as file:
        expected = json.load(file)
    found = []
    for part, recorded in expected.items():
        scope, executor = fluid.Scope(), fluid.Executor(place)
        with fluid.scope_guard(scope):
            if part == "model":
                program, names, targets = fluid.io.load_inference_model(
                    os.path.join(folder, part), executor
                )
                feed = {
                    name: value for name, value in feed_of(label, place).items() if name in names
                }
                seen = described(executor.run(program, feed, targets, return_numpy=False))
            else:
                built = Built(label, place)
                fluid.io.load_persistables(
                    executor, os.path.join(folder, part), built.main, LAYOUTS[part]
                )
                seen = {name: np.array(scope.find_var(name).get_tensor()) for name in built.kept}
        found += [f"{part}: {difference}" for difference in differences(seen, recorded)]
    return found
