"""The op table: one row describes an op, and test_table.py derives its tests from the row.

Each `*_rows.py` beside this file has a list `ROWS`:

    Row("add", np.add, [(X(2, 3), X(3)), (X(), X(4))], NUMBERS),
    Row("log", np.log, [X(5, low=0.2)], INEXACT),
    Row("sum", lambda x, axis=None: np.sum(x, axis), [X(4), Args(X(2, 3), axis=1)], NUMBERS),
    Row("gather", lambda x, i: x[i], [(X(4, 2), np.array([3, 0, 3]))], ALL),
    Row("concat", np.concatenate, [Args([X(2, 3), X(1, 3)])], ALL),
    Row("zeros", np.zeros, [([2, 3], DTYPE)], ALL),
    Row("functional.relu", lambda x: np.maximum(x, 0), [X(7)]),
    Row("add:operator", np.add, [(X(3), X(3))], call=lambda x, y: x + y),

name       `f`, `functional.f` or `module.f`. A suffix, as in `sum:dtype`, tells two rows apart.
           If there is an in-place `f_`, a row without `call` tests that too.
reference  The op in NumPy, called with the same arguments. Floating inputs reach it as float64 and
           complex ones as complex128. It returns an array, or a tuple or list of arrays.
samples    Each is a tuple of positional arguments, `Args(...)` with keywords, or a single `X`.
           Among the arguments, also inside lists and tuples:
             X(*shape)       a tensor of the dtype under test, with drawn values; differentiated
             Given(values)   the same with these values (`grad=False`: not differentiated)
             a NumPy array   a tensor of the array's own dtype, such as an index or a mask
             DTYPE           the name of the dtype under test
           Anything else is passed as it is. Between them, an op's samples must give each of its
           arguments a value other than the default. `Unlike(words, sample)` marks one on which real
           Paddle differs, for the reason that docs/compatibility.md gives with those words.
           If they begin with "gradient", the results must still agree.
dtypes     The dtypes to test; FLOATS by default.
call       What to call, when it is not the function of that name.
result     The result's dtype: a name, or a function of the tested dtype's name; for several
           results, a tuple with None for the default. By default an integer or bool result has the
           reference's dtype, and an inexact one the precision under test (float32 for integers).
order      The highest order of gradient to test: 2 by default, 0 for none.
slack      Multiplies the tolerances, for an op that is ill-conditioned at its samples.
in_paddle  False for an op of umiak's own, which is not compared with Paddle.
"""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from pathlib import Path

import numpy as np

import umiak

BOOL = ("bool",)
SIGNED = ("int8", "int16", "int32", "int64")
INTS = ("uint8", *SIGNED)
HALVES = ("float16", "bfloat16")
FLOATS = (*HALVES, "float32", "float64")
COMPLEX = ("complex64", "complex128")
INEXACT = FLOATS + COMPLEX
REALS = INTS + FLOATS
NUMBERS = REALS + COMPLEX
ALL = BOOL + NUMBERS

DTYPE = object()


def wide(dtype):
    """The dtype in which a reference computes."""
    return "float64" if dtype in FLOATS else "complex128" if dtype in COMPLEX else dtype


def encode(values, dtype):
    """`values` rounded to `dtype`, as the array that NumPy exchanges with umiak."""
    if dtype != "bfloat16":
        return np.asarray(values).astype(dtype)
    bits = np.array(values, "float32").view("uint32").astype("uint64")
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype("uint16")


def decode(array):
    """An array from umiak, widened as a reference would see it."""
    if array.dtype == np.uint16:
        array = np.asarray(array.astype("uint32") << 16).view("float32")
    return array.astype(wide(array.dtype.name))


class X:
    """An input drawn from [low, high]. Inexact values are distinct and avoid round numbers."""

    def __init__(self, *shape, low=-3, high=3, nonzero=False, grad=True):
        self.shape, self.low, self.high, self.nonzero, self.grad = shape, low, high, nonzero, grad

    def draw(self, dtype, rng):
        if dtype == "bool":
            return rng.random(self.shape) < (1 if self.nonzero else 0.5)
        if dtype in INTS:
            low = max(self.low, 0) if dtype == "uint8" else self.low
            choices = np.arange(np.ceil(low), np.floor(self.high) + 1)
            return rng.choice(choices[choices != 0] if self.nonzero else choices, self.shape)
        return self._spread(rng) + 1j * self._spread(rng) if dtype in COMPLEX else self._spread(rng)

    def _spread(self, rng):
        # One value from each of an even number of cells: no ties, and none near the centre.
        size = int(np.prod(self.shape))
        cells = max(size + size % 2, 2)
        spots = rng.permutation(cells)[:size] + rng.uniform(0.2, 0.8, size)
        return (self.low + (self.high - self.low) * spots / cells).reshape(self.shape)


class Given:
    """An input with chosen values."""

    def __init__(self, values, grad=True):
        self.values, self.grad = np.asarray(values), grad

    def draw(self, dtype, rng):
        return self.values


class Args:
    """The arguments of one call."""

    def __init__(self, *args, **kwargs):
        self.args, self.kwargs = args, kwargs


@dataclass
class Unlike:
    words: str
    sample: object


def in_place(method):
    """A `call` of an in-place method, on a copy: a row must leave its inputs alone."""
    return lambda x, *args, **kwargs: getattr(x.clone(), method)(*args, **kwargs)


def leaves(value):
    """The items of nested lists and tuples, in order and without the Nones."""
    if isinstance(value, (tuple, list)):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None else [value]


@dataclass
class Row:
    name: str
    reference: Callable
    samples: Sequence
    dtypes: Sequence[str] = FLOATS
    _: KW_ONLY
    call: Callable | None = None
    result: str | Callable | tuple | None = None
    order: int = 2
    slack: float = 1
    in_paddle: bool = True

    @property
    def op(self):
        return self.name.partition(":")[0]

    @property
    def path(self):
        return f"nn.{self.op}" if self.op.startswith("functional.") else self.op

    @property
    def function(self):
        return self.call or reduce(getattr, self.path.split("."), umiak)

    def cases(self, dtype):
        """The samples, with their inputs drawn in `dtype`."""
        return [Case(self, sample, dtype) for sample in self.samples]

    def result_dtype(self, dtype, position, expected):
        """The dtype of the result at `position`, for which the reference gave `expected`."""
        stated = self.result[position] if isinstance(self.result, tuple) else self.result
        if stated:
            return stated(dtype) if callable(stated) else stated
        double = dtype in ("float64", "complex128")
        if expected.dtype.kind == "c":
            return "complex128" if double else "complex64"
        if expected.dtype.kind == "f":
            return dtype if dtype in FLOATS else "float64" if double else "float32"
        return expected.dtype.name


class Case:
    """One sample of a row as functions of its tensor inputs, and the arrays to give them."""

    def __init__(self, row, sample, dtype):
        self.unlike = None
        if isinstance(sample, Unlike):
            self.unlike, sample = sample.words, sample.sample
        if not isinstance(sample, Args):
            sample = Args(*sample) if isinstance(sample, tuple) else Args(sample)
        self.row, self.sample, self.dtype = row, sample, dtype
        self.arrays, self.differentiated = [], []
        rng = np.random.default_rng(0)

        def draw(source):
            drawn = not isinstance(source, np.ndarray)
            if drawn and source.grad:
                self.differentiated.append(len(self.arrays))
            self.arrays.append(encode(source.draw(dtype, rng), dtype) if drawn else source)

        self.arguments(draw, dtype)

    def function(self, *tensors):
        """The op's results on these tensors, as a list."""
        return self._apply(self.row.function, tensors, self.dtype)

    def expected(self):
        """The reference's results, as a list."""
        with np.errstate(all="ignore"):
            results = self._apply(self.row.reference, map(decode, self.arrays), wide(self.dtype))
        return [np.asarray(result) for result in results]

    def _apply(self, function, inputs, dtype):
        remaining = iter(inputs)
        args, kwargs = self.arguments(lambda _: next(remaining), dtype)
        results = function(*args, **kwargs)
        return list(results) if isinstance(results, (tuple, list)) else [results]

    def arguments(self, replace, dtype):
        """The positional and keyword arguments, with `replace(input)` for each tensor."""

        def visit(value):
            if isinstance(value, (X, Given, np.ndarray)):
                return replace(value)
            if isinstance(value, (list, tuple)):
                return type(value)(map(visit, value))
            return dtype if value is DTYPE else value

        return visit(self.sample.args), {k: visit(v) for k, v in self.sample.kwargs.items()}


def all_rows():
    """The rows of every family."""
    families = sorted(Path(__file__).parent.glob("*_rows.py"))
    return [
        row
        for path in families
        for row in importlib.import_module(f".{path.stem}", __package__).ROWS
    ]
