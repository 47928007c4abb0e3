"""The table of fluid cases, and what is observed of each. Paddle 1.8.5 runs this file too.

A case is a function of input variables. Its program runs with seeded parameters, and gives the
values, shapes, LoDs and names of its results and parameters, and the gradients of a weighted sum.
"""

import importlib
import zlib
from pathlib import Path

import numpy as np

from umiak import fluid

FAMILIES = ["tensor", "network", "sequence", "flow", "training", "dygraph"]
CASES = {}
IS_PADDLE = fluid.__name__ == "paddle.fluid"
RECORD = Path(__file__).with_name("paddle.json")


class Input:
    """`lengths` makes it ragged. Its first size is then their sum, and unknown to the program."""

    def __init__(self, draw, shape, lengths=(), batched=True):
        self.lengths = [list(level) for level in lengths]
        self.shape = [sum(self.lengths[-1]), *shape] if lengths else list(shape)
        self.draw, self.batched = draw, batched

    def array(self, label):
        return self.draw(generator(label), self.shape)


def generator(label):
    return np.random.RandomState(zlib.crc32(label.encode()))


def real(*shape, low=-1.0, high=1.0, lod=(), batched=True):
    return Input(lambda rng, s: rng.uniform(low, high, s).astype("float32"), shape, lod, batched)


def positive(*shape, lod=()):
    return real(*shape, low=0.1, high=0.9, lod=lod)


def ids(high, *shape, lod=(), dtype="int64"):
    return Input(lambda rng, s: rng.randint(0, high, s).astype(dtype), shape, lod)


def given(values, dtype="int64", lod=(), batched=True):
    array = np.array(values, dtype)
    return Input(lambda rng, s: array, array.shape[bool(lod) :], lod, batched)


class Case:
    """`gradients` is False where Paddle has none. With `steps`, the function also trains.

    `names` is False where umiak's program has other operators than Paddle's, `shapes` where Paddle
    infers wrong ones or knows less, `eager` where the function needs a program, and `exports` where
    Paddle cannot run what it saves. Where Paddle is at fault, it runs the equivalent `mended`.
    """

    def __init__(
        self,
        build,
        inputs,
        gradients=True,
        names=True,
        eager=True,
        exports=True,
        steps=0,
        shapes=True,
        mended=None,
    ):
        self.build = mended if mended and IS_PADDLE else build
        self.inputs, self.steps, self.shapes = inputs, steps, shapes
        self.gradients, self.names = gradients and not steps, names and not mended
        self.eager, self.exports = eager and not steps, exports and not steps


def case(label, build, *inputs, **options):
    assert label not in CASES, label
    CASES[label] = Case(build, inputs, **options)


def takes(*inputs, **options):
    return lambda build: case(build.__name__, build, *inputs, **options) or build


def all_cases():
    for family in FAMILIES:
        importlib.import_module(f".{family}_cases", __package__)
    return CASES


def flat(results):
    if isinstance(results, (list, tuple)):
        return [leaf for part in results for leaf in flat(part)]
    return [results]


def arrays_of(label):
    return [spec.array(f"{label} {n}") for n, spec in enumerate(CASES[label].inputs)]


def feed_of(label, place):
    feed = {}
    for n, array in enumerate(arrays_of(label)):
        lengths = CASES[label].inputs[n].lengths
        feed[f"x{n}"] = fluid.create_lod_tensor(array, lengths, place) if lengths else array
    return feed


def weights_for(label, n, shape):
    return generator(f"{label} weights {n}").uniform(0.5, 1.5, shape).astype("float32")


class Built:
    """A case's programs, started in a scope of their own."""

    def __init__(self, label, place):
        self.label, self.case, self.place = label, CASES[label], place
        self.main, self.startup, self.scope = fluid.Program(), fluid.Program(), fluid.Scope()
        self.executor, self.feed = fluid.Executor(place), feed_of(label, place)
        self.inputs = []
        with fluid.program_guard(self.main, self.startup), fluid.unique_name.guard():
            for n, array in enumerate(arrays_of(label)):
                spec = self.case.inputs[n]
                shape = [None, *spec.shape[1:]] if spec.batched else spec.shape
                self.inputs.append(fluid.data(f"x{n}", shape, array.dtype.name, len(spec.lengths)))
                self.inputs[-1].stop_gradient = array.dtype.kind != "f"
            self.results = flat(self.case.build(*self.inputs))
        self.kept = sorted({v.name for v in self.main.list_vars() if v.persistable})
        self.restart()

    def restart(self):
        """Runs the startup program, and then seeds the trainable parameters."""
        self.executor.run(self.startup, scope=self.scope)
        self.initial = {name: self.value(name) for name in self.kept}
        for parameter in self.main.all_parameters():
            if parameter.trainable:
                values = generator(parameter.name).uniform(-0.6, 0.6, tuple(parameter.shape))
                tensor = self.scope.find_var(parameter.name).get_tensor()
                tensor.set(values.astype("float32"), self.place)

    def value(self, name):
        return np.array(self.scope.find_var(name).get_tensor())

    def run(self, fetches, program=None):
        program = program or self.main
        return self.executor.run(program, self.feed, fetches, scope=self.scope, return_numpy=False)

    def gradients(self, values):
        layers, terms = fluid.layers, []
        with fluid.program_guard(self.main, self.startup), fluid.unique_name.guard("sum_"):
            for n, value in enumerate(values):
                if value.dtype == "float32" and not self.results[n].stop_gradient:
                    weights = layers.assign(weights_for(self.label, n, value.shape).ravel())
                    terms.append(layers.reduce_sum(layers.reshape(self.results[n], [-1]) * weights))
            sources = [v for v in self.inputs + self.main.all_parameters() if not v.stop_gradient]
            found = fluid.gradients(layers.sums(terms), sources)
            # A sparse gradient becomes dense when it is added to a dense term.
            pairs = [(v, found[n]) for n, v in enumerate(sources) if found[n] is not None]
            dense = [layers.sums([layers.zeros_like(v), grad]) for v, grad in pairs]
        return {pairs[n][0].name: np.array(grad) for n, grad in enumerate(self.run(dense))}


def spread(array):
    """What a small sample shows of an initializer: its constant, or that it has none."""
    return float(array.flat[0]) if array.size > 2 and np.ptp(array) == 0 else None


def observe(label, place):
    """Returns what is compared, by name."""
    built = Built(label, place)
    case, seen = built.case, {}
    seen["kept"] = {name: list(array.shape) for name, array in built.initial.items()}
    seen["constants"] = {name: spread(array) for name, array in built.initial.items()}
    if case.names:
        seen["names"] = [result.name for result in built.results]
    for step in range(case.steps or 1):
        results = built.run(built.results)
        for n, result in enumerate(results):
            seen[f"step {step} result {n}"] = np.array(result)
            seen[f"step {step} LoD {n}"] = result.lod()
    for n, result in enumerate(built.results if case.shapes else ()):
        seen[f"shape {n}"] = list(result.shape or ())
    for name in built.kept:
        seen[f"final {name}"] = built.value(name)
    if case.gradients:
        for name, grad in built.gradients([np.array(result) for result in results]).items():
            seen[f"gradient {name}"] = grad
    return seen


def fingerprint(value):
    """Stands for an array by its dtype, shape and length, and its elements or weighted sums."""
    if not isinstance(value, np.ndarray):
        return value
    numbers = value.astype("float64").ravel()
    if numbers.size > 6:
        numbers = np.append(
            generator("").uniform(-1, 1, (4, numbers.size)) @ numbers, np.linalg.norm(numbers)
        )
    digits = 7 if value.dtype.kind == "f" else 15
    return {
        "form": f"{value.dtype}{list(value.shape)}",
        "numbers": [float(f"{x:.{digits}g}") for x in numbers],
    }


def agree(ours, theirs):
    """Whether two fingerprints are of one value."""
    if not (isinstance(theirs, dict) and "form" in theirs):
        return ours == theirs
    if ours is None or ours["form"] != theirs["form"]:
        return False
    share = 5e-5 if theirs["form"].startswith("float") else 1e-14
    slack = share * max(map(abs, theirs["numbers"]), default=0) + 2e-7
    return np.allclose(ours["numbers"], theirs["numbers"], 0, slack, equal_nan=True)


def differences(seen, recorded):
    ours = {key: fingerprint(value) for key, value in seen.items()}
    return [
        f"{key}: {ours.get(key)} against {recorded.get(key)}"
        for key in {**recorded, **ours}
        if not agree(ours.get(key), recorded.get(key))
    ]
