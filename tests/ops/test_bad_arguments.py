"""Whatever a function is given, it returns or raises one line, and a refusal changes nothing."""

import contextlib
import inspect
import itertools
import random
from collections import defaultdict

import numpy as np
import pytest

import umiak
from tests.ops.public import PUBLIC
from tests.ops.table import Args, Case, Given, Row, X, all_rows
from umiak import Tensor, static
from umiak._core import functional, ops
from umiak._graph.mode import mode_guard

CALLS, NEAR_MISSES = 120, 24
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
        positional, keywords = [], {}
        for parameter, annotation in typed_parameters(function):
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


class NearMiss(Arguments):
    """Draws a call that is accepted, and then another value for one of its arguments."""

    def __init__(self, seed, calls):
        super().__init__(seed)
        self.calls = calls

    def accepted(self):
        row, sample = self.choice(self.calls)
        case = Case(row, sample, "float32" if "float32" in row.dtypes else row.dtypes[-1])
        self.tensors, self.feed = [umiak.to_tensor(array) for array in case.arrays], {}
        for position in case.differentiated:
            if (x := self.tensors[position]).is_floating_point():
                x.stop_gradient = False
                self.tensors[position] = x.clone()
        remaining = iter(self.tensors)
        return case.arguments(lambda _: next(remaining), case.dtype)

    def of_call(self, function):
        positional, keywords = self.accepted()
        positional, typed = list(positional), list(typed_parameters(function))
        place = self.randrange(len(typed))
        parameter, annotation = typed[place]
        if parameter.kind is parameter.VAR_POSITIONAL:
            positional[place:] = self.several(self.integer)
        elif parameter.kind is not parameter.KEYWORD_ONLY and place < len(positional):
            positional[place] = self.of_type(annotation)
        else:
            keywords[parameter.name] = self.of_type(annotation)
        return positional, keywords


def typed_parameters(function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "name"]
    return zip(parameters, function._types, strict=False)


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
    """Returns whether the call was accepted."""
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
    return not refusals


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


# Calls that are accepted, of functions that have no plain row and that chance does not satisfy.
LENGTH, OFFSETS = np.array([2], "int32"), np.array([0, 3], "int32")
OTHER_SAMPLES = {
    "cat": Args([X(2, 3), X(1, 3)]),
    "swapdims": (X(2, 3), 0, 1),
    "take_along_dim": (X(2, 3), np.array([[2], [0]]), 1),
    "functional.batch_norm": (X(2, 3), Given([0, 0, 0], False), Given([1, 1, 1], False)),
    "functional.class_center_sample": (np.array([1, 4]), 6, 3),
    "functional.flash_attn_qkvpacked": X(1, 3, 3, 2, 4),
    "functional.flash_attn_varlen_qkvpacked": (X(3, 3, 2, 4), OFFSETS, OFFSETS, 3, 3, 0.5),
    "functional.rnnt_loss": (X(1, 2, 3, 4), np.array([[1, 2]], "int32"), LENGTH, LENGTH),
    "linalg.cholesky": Given([[2, 1], [1, 2]]),
    "signal.istft": (np.ones([5, 4], "complex64"), 8),
    "Tensor.__deepcopy__": (X(2), {}),
    "Tensor._copy_to": (X(2), umiak.CPUPlace(), True),
    "Tensor.register_hook": (X(2), lambda grad: grad),
    "Tensor.stft": (X(16), 8),
    "Tensor.cholesky_solve": (X(2, 1), Given([[2, 0], [1, 2]])),
}
# These need a graph between their arguments, a lazy parameter, and a GPU.
MAY_REFUSE_ALL = {"grad", "Tensor._retype", "Tensor.cuda", "Tensor.pin_memory"}


def accepted_calls():
    """Returns each function's rows and samples."""
    calls = defaultdict(list)
    for name, sample in OTHER_SAMPLES.items():
        calls[FUNCTIONS[name]].append((Row(name, None, []), sample))
    for row in (row for row in all_rows() if not row.call):
        calls[row.function] += [(row, sample) for sample in row.samples]
        if twin := FUNCTIONS.get(f"{row.op}_"):
            calls[twin] += [(row, sample) for sample in row.samples]
    return calls


ACCEPTED = accepted_calls()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_call_returns_or_is_refused_in_one_line(name):
    function, outcomes = FUNCTIONS[name], []
    for seed in range(CALLS):
        draw = Arguments(f"{name} {seed}")
        if seed % 3:
            outcomes.append(call_eagerly(function, draw))
        else:
            call_in_a_program(function, draw)
    # Refusals show nothing of a function that has no other answer.
    assert any(outcomes) or function in ACCEPTED or name in MAY_REFUSE_ALL


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if FUNCTIONS[name] in ACCEPTED])
def test_so_does_an_accepted_call_with_one_argument_changed(name):
    function = FUNCTIONS[name]

    def accepts(call):
        positional, keywords = NearMiss(name, [call]).accepted()
        with may_refuse() as refusals:
            function(*positional, **keywords)
        return not refusals

    # A result may not fit the tensor of a twin that works in place.
    calls = list(itertools.islice(filter(accepts, ACCEPTED[function]), NEAR_MISSES // 4))
    assert calls
    for seed in range(NEAR_MISSES):
        call_eagerly(function, NearMiss(f"{name} {seed}", calls))
