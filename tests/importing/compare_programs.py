"""Compares umiak with real Paddle on programs that lack their weights, or on whole models.

A program (`NAME.pdmodel` or `NAME.json`) in the folder gets seeded weights, and is saved with them
under `--out`. A folder in the folder is a model with an `expected.npz`, to which Paddle's results
and umiak's are both held.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.importing.recorded import Loaded
from umiak import _core, static

TOLERANCE = 2e-4
# A comparison shows little unless another input moves the outputs by far more than that.
LEAST_MOVE = 2e-2
SIZES = {"rec": (2, 3, 48, 160), "": (2, 3, 96, 128)}


def in_paddle(args, program, *words):
    """Paddle 3 runs its own form, and Paddle 2 the older ones."""
    python = args.paddle3 if program.suffix == ".json" else args.paddle2
    command = [python, Path(__file__).with_name("paddle_side.py"), program, *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=600)
    if done.returncode != 0:
        sys.exit(done.stderr[-3000:])
    return done.stdout


def paddles_results(args, program, inputs):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/x.npz", *inputs)
        in_paddle(args, program, f"{folder}/x.npz", f"{folder}/y.npz")
        with np.load(f"{folder}/y.npz") as results:
            return list(results.values())


def weight_for(name, shape, random, gain):
    """Random values of a fitting size, by the names that Paddle gives to parameters."""
    if sum(size > 1 for size in shape) > 1:
        fan_in = shape[0] if len(shape) == 2 and "cell" not in name else np.prod(shape[1:])
        # Among thousands of classes, only large logits give chances well above the tolerance.
        gain = 100 if len(shape) == 2 and shape[1] > 2000 else gain
        return random.standard_normal(shape) * np.sqrt(gain / fan_in)
    if ".w_0" in name or ".w_2" in name or name.endswith(("scale", "variance")):
        return random.uniform(0.8, 1.2, shape)
    return random.standard_normal(shape) * 0.2


def write_weights(path, shapes, gain):
    random, scope = np.random.RandomState(0), static.Scope()
    with path.open("wb") as file:
        for name, shape in sorted(shapes.items()):
            values = weight_for(name, shape, random, gain).astype("float32")
            scope.var(name).get_tensor().set(values, _core.CPUPlace())
            file.write(_core.tensor_stream(name, scope, name))


def with_weights(args, source, x):
    """The weights grow until the input no longer fades on its way to the outputs."""
    folder = args.out / source.name.replace(".", "_")
    folder.mkdir(parents=True, exist_ok=True)
    program = Path(shutil.copyfile(source, folder / f"inference{source.suffix}"))
    shapes = json.loads(in_paddle(args, program))
    for gain in np.geomspace(1.3, 4, 12):
        write_weights(program.with_suffix(".pdiparams"), shapes, gain)
        model = Loaded(program)
        if distance(model(x), model(-x)) > LEAST_MOVE:
            return program
    sys.exit(f"{source.name}: found no weights with which the input matters")


def distance(got, wanted):
    if [array.shape for array in got] != [array.shape for array in wanted]:
        return np.inf
    return np.max([np.abs(a - b).max() for a, b in zip(got, wanted, strict=True)])


def compare_program(args, source):
    shape = next(shape for word, shape in SIZES.items() if word in source.stem)
    x = np.random.RandomState(1).uniform(-1, 1, shape).astype("float32")
    program = with_weights(args, source, x)
    wanted = paddles_results(args, program, [x])
    np.savez(
        program.with_name("expected.npz"),
        seeded_x=x,
        **{f"seeded_y{n}": y for n, y in enumerate(wanted)},
    )
    model = Loaded(program)
    moved = distance(model(-x), wanted)
    label = f"{source.name} (another input moves it by {moved:.1e}): umiak from Paddle"
    yield label, distance(model(x), wanted)


def compare_model(args, folder, expected):
    program = Path(_core.find_model(str(folder))[0])
    with np.load(expected) as arrays:
        cases = [key[:-2] for key in arrays if key.endswith("_x")]
        inputs = [arrays[f"{case}_x"] for case in cases]
        wanted = [arrays[key] for case in cases for key in sorted(arrays) if f"{case}_y" in key]
    model = Loaded(program)
    yield (
        f"{folder.name}: Paddle from expected",
        distance(paddles_results(args, program, inputs), wanted),
    )
    yield (
        f"{folder.name}: umiak from expected",
        distance([y for x in inputs for y in model(x)], wanted),
    )


def comparisons(args):
    for path in sorted(args.folder.iterdir()):
        if path.suffix in (".json", ".pdmodel"):
            yield from compare_program(args, path)
        # A model that was exported again shares the results of the first export.
        expected = path.with_name(path.name.removesuffix("_reexport")) / "expected.npz"
        if expected.exists():
            yield from compare_model(args, path, expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--paddle2", metavar="PYTHON", required=True)
    parser.add_argument("--paddle3", metavar="PYTHON", required=True)
    parser.add_argument("--out", type=Path, help="where to keep the programs with their weights")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        args.out = args.out or Path(scratch)
        distances = []
        for label, found in comparisons(args):
            print(f"{label}: {found:.1e}", flush=True)
            distances.append(found)
    sys.exit(not distances or not np.max(distances) <= TOLERANCE)


if __name__ == "__main__":
    main()
