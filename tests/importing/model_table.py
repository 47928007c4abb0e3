"""What a case is: a function or a layer written for real Paddle, and its inputs.

An input is an array, or a shape, which gets normal float32 values. A size given as a pair is left
unknown in the model, and the model is run with each of the two.
"""

import importlib
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import paddle

RELEASE = ".".join(paddle.__version__.split(".")[:2])
IS_PIR = RELEASE.startswith("3")
CASES = {}

# The usual input, and one of that rank with unknown sizes.
X, OPEN = [2, 3, 4], [(2, 1), 3, (4, 5)]


@dataclass
class Case:
    build: object
    inputs: tuple
    # Whether `build` returns a layer or function that goes through `to_static`.
    converts: bool = False
    # For a case that exports itself: `build(prefix, specs)` does, and may return a layer, or the
    # prefix of another model, which Paddle is to run in place of one that it cannot.
    exports: bool = False

    def runs(self, label):
        random = np.random.RandomState(zlib.crc32(label.encode()))
        is_open = any(-1 in shape for shape, _ in self.specs())
        for run in range(2 if is_open else 1):
            yield [array_for(given, run, random) for given in self.inputs]

    def specs(self):
        for given in self.inputs:
            if isinstance(given, np.ndarray):
                yield list(given.shape), given.dtype.name
            else:
                sizes = given.shape if isinstance(given, Ids) else given
                dtype = "int64" if isinstance(given, Ids) else "float32"
                yield [-1 if isinstance(size, tuple) else size for size in sizes], dtype


@dataclass
class Ids:
    shape: list
    limit: int


def array_for(given, run, random):
    if isinstance(given, np.ndarray):
        return given
    sizes = given.shape if isinstance(given, Ids) else given
    shape = [size[run] if isinstance(size, tuple) else size for size in sizes]
    if isinstance(given, Ids):
        return random.randint(0, given.limit, shape).astype("int64")
    # Few digits keep the archives small.
    return np.asarray(np.round(random.standard_normal(shape) * 64) / 64, "float32")


def ints(*values, dtype="int64"):
    return np.array(values, dtype)


def reals(*values):
    return np.array(values, "float32")


def case(label, build, *inputs, only=None, **kind):
    """`only` is the one major release that has what the case uses."""
    assert label not in CASES, label
    if only is None or RELEASE.startswith(str(only)):
        CASES[label] = Case(build, inputs, **kind)


def converted(*inputs, only=None):
    """Adds a case for a function or a layer's class, named after it."""

    def add(subject):
        build = subject if isinstance(subject, type) else lambda: subject
        case(subject.__name__.lower(), build, *inputs, only=only, converts=True)

    return add


def operator(kind, inputs, outputs, **attributes):
    """Appends an operator of Paddle 2 for which it has no function. An output is its dtype."""
    helper = paddle.base.layer_helper.LayerHelper(kind)
    made = {slot: helper.create_variable_for_type_inference(d) for slot, d in outputs.items()}
    helper.append_op(type=kind, inputs=inputs, outputs=made, attrs=attributes)
    return list(made.values())


def all_cases():
    """The cases of every family."""
    for path in sorted(Path(__file__).parent.glob("*_models.py")):
        if not path.name.startswith(("record_", "test_")):
            importlib.import_module(f".{path.stem}", __package__)
    return CASES
