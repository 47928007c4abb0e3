"""Whatever a function is given, it returns or raises one line, and a refusal changes nothing."""

import contextlib
import inspect
import random
import warnings

import numpy as np
import pytest

import umiak
from tests.ops.public import PUBLIC
from umiak import Tensor, static
from umiak._core import functional, ops
from umiak._graph.mode import mode_guard

CALLS = 120
REFUSALS = (
    ValueError,
    TypeError,
    IndexError,
    RuntimeError,
    MemoryError,
    ArithmeticError,
    BufferError,
)

# These change the process, which other tests share.
SETTINGS = {"set_num_threads", "set_default_dtype", "set_device", "set_rng_state", "seed"}
SETTINGS |= {"manual_seed"}

DTYPES = ["float32"] * 6 + ["int64"] * 4 + ["bool", "float64"] * 2
DTYPES += ["int8", "int16", "int32", "uint8", "float16", "bfloat16", "complex64", "complex128"]
SHAPES = [[3], [2, 3], [3, 3]] * 3 + [[], [0], [1], [2], [3, 1], [1, 3], [0, 3], [3, 0], [2, 3, 3]]
SHAPES += [[2, 0, 3], [1] * 9]
# A size is either small, or too large for any allocation to succeed.
HUGE = [2**47, 2**62, 2**63 - 1, -(2**63), -(2**47)]
INTEGERS = [0, 1, 2, -1] * 6 + [3, -2, -3, -4, 7, 100, 2**64, *HUGE]
FLOATS = [0.0, 0.5, 1.0, 2.0, -1.0, 1e-300, 1e300, float("inf"), -float("inf"), float("nan")]
WORDS = ["mean", "sum", "none", "add", "mul", "amax", "assign", "fro", "constant", "", "int32"]
STRANGERS = [None, "x", ..., NotImplemented, 1j, [], [[]], [None], [[1], [1, 2]], {}, np.ones(3)]


def all_functions():
    found = {name: function for name, function in PUBLIC.items() if name not in SETTINGS}
    for name, member in vars(Tensor).items():
        if isinstance(member, type(ops.add)) and name not in found:
            found[f"Tensor.{name}"] = member
    return found


class Arguments(random.Random):
    """Draws arguments that are mostly of the right type, and seldom sensible."""

    def tensor(self):
        shape, dtype = self.choice(SHAPES), self.choice(DTYPES)
        if not umiak.in_dynamic_mode() and self.random() < 0.8:
            sizes = [-1 if self.random() < 0.3 else size for size in shape]
            x = static.data(f"x{len(self.feed)}", sizes, dtype)
            with mode_guard(dynamic=True):
                self.feed[x.name] = self.values(shape, dtype)
        else:
            with mode_guard(dynamic=True):
                x = self.disguised(self.values(shape, dtype))
        if x.is_dense() and self.random() < 0.4:
            x.stop_gradient = False
            x = x.clone() if self.random() < 0.7 else x
        self.tensors.append(x)
        return x

    def values(self, shape, dtype):
        pool = [0, 1, 2] if self.random() < 0.7 else [0, 1, -1, 3, -4]
        if self.random() < 0.15 and dtype in ("int64", "float64"):
            pool = pool + (HUGE if dtype == "int64" else FLOATS)
        values = np.array(self.choices(pool, k=int(np.prod(shape)))).reshape(shape)
        return umiak.to_tensor(values).astype(dtype)

    def disguised(self, x):
        """Returns `x`, or a tensor that is reversed, broadcast, sparse or shares an earlier one."""
        kind = self.randrange(14)
        earlier = [t for t in self.tensors if t.is_dense() and not t._is_symbol()]
        if kind == 0 and earlier:
            return self.choice(earlier)
        if kind == 1 and earlier and earlier[0].ndim:
            return earlier[0][::-1]
        if kind == 2 and x.ndim:
            return x[..., ::-1]
        if kind == 3:
            return umiak.from_dlpack(np.lib.stride_tricks.as_strided(np.ones(1), [3, 3], [0, 0]))
        if kind == 4:
            table = umiak.to_tensor(np.ones([5, 3], "float32"), stop_gradient=False)
            functional.embedding(umiak.to_tensor([4, 0, 4]), table, sparse=True).sum().backward()
            return table.grad
        return x

    def integer(self):
        return self.tensor() if self.random() < 0.08 else self.choice(INTEGERS)

    def several(self, draw):
        return [draw() for _ in range(self.choice([0, 1, 1, 2, 2, 2, 3, 10]))]

    def index(self):
        def item():
            bounds = [self.integer() if self.random() < 0.5 else None for _ in range(3)]
            lists = self.several(self.integer)
            return self.choice([self.integer(), slice(*bounds), self.tensor(), lists, None, ...])

        return tuple(item() for _ in range(self.randrange(4)))

    def of_type(self, annotation):
        if self.random() < 0.02:
            return self.choice([*STRANGERS, [self.tensor(), NotImplemented]])
        draws = {
            "Sequence[Tensor": lambda: self.several(self.tensor),
            "Sequence": lambda: self.several(self.integer),
            "Tensor": self.tensor,
            "int": self.integer,
            "float": lambda: self.choice(FLOATS),
            "complex": lambda: self.choice(FLOATS + INTEGERS),
            "bool": lambda: self.random() < 0.5,
            "str": lambda: self.choice(WORDS),
            "DataType": lambda: self.choice(DTYPES),
            "DType": lambda: self.choice(DTYPES),
        }
        fitting = [draw for word, draw in draws.items() if word in annotation]
        if annotation == "Tensor" or not fitting:
            fitting = fitting or list(draws.values())
        return self.choice(fitting)()

    def of_call(self, function):
        """Returns positional arguments and keywords."""
        self.tensors, self.feed = [], {}
        if function is Tensor.__getitem__:
            return [self.tensor(), self.index()], {}
        if function is Tensor.__setitem__:
            return [self.tensor(), self.index(), self.of_type("Tensor | complex")], {}
        parameters = [
            p for p in inspect.signature(function).parameters.values() if p.name != "name"
        ]
        positional, keywords = [], {}
        for parameter, annotation in zip(parameters, function._types, strict=False):
            if parameter.name == "self":
                positional.append(self.tensor())
            elif parameter.kind is parameter.VAR_POSITIONAL:
                positional += self.several(self.integer)
            elif parameter.default is not parameter.empty:
                if self.random() < 0.5:
                    keywords[parameter.name] = self.of_type(annotation)
            elif parameter.kind is parameter.KEYWORD_ONLY:
                keywords[parameter.name] = self.of_type(annotation)
            else:
                positional.append(self.of_type(annotation))
        return positional, keywords


@contextlib.contextmanager
def may_refuse():
    """Gives a list that afterwards holds the refusal, if there was one."""
    refusals = []
    try:
        yield refusals
    except REFUSALS as error:
        assert "\n" not in str(error).strip()
        refusals.append(error)


def tensors_in(result):
    items = result if isinstance(result, list | tuple) else [result]
    return [item for item in items if isinstance(item, Tensor)]


def call_eagerly(function, draw):
    positional, keywords = draw.of_call(function)
    before = [x.numpy().tobytes() for x in draw.tensors]
    results = []
    with may_refuse() as refusals:
        results = tensors_in(function(*positional, **keywords))
    if refusals:
        assert [x.numpy().tobytes() for x in draw.tensors] == before, refusals
    for result in results:
        with may_refuse():
            result.backward()


def call_in_a_program(function, draw):
    with mode_guard(dynamic=False), static.program_guard(static.Program(), static.Program()):
        positional, keywords = draw.of_call(function)
        with may_refuse():
            results = [x for x in tensors_in(function(*positional, **keywords)) if x._is_symbol()]
            gradients = tensors_in(static.gradients(results[:1], draw.tensors)) if results else []
            fetched = static.Executor().run(feed=draw.feed, fetch_list=results + gradients)
            # How many axes squeeze takes is known only with the sizes.
            if function in (ops.squeeze, ops.squeeze_):
                return
            for variable, value in zip(results + gradients, fetched, strict=True):
                sizes = zip(variable.shape, value.shape, strict=False)
                assert variable.ndim == value.ndim, (variable, value.shape)
                assert all(size in (-1, real) for size, real in sizes), (variable, value.shape)


FUNCTIONS = {**all_functions(), "getitem": Tensor.__getitem__, "setitem": Tensor.__setitem__}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_call_returns_or_is_refused_in_one_line(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for seed in range(CALLS):
            call = call_eagerly if seed % 3 else call_in_a_program
            call(FUNCTIONS[name], Arguments(f"{name} {seed}"))
