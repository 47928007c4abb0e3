"""The layer table: one row describes a layer, for test_layer_table.py and for scripts/compare.

Each `*_layers.py` beside this file has a list `LAYERS`:

    Layer("Linear", [Use(Args(3, 4), X(2, 3)), Use(Args(3, 4, bias_attr=False), X(3))]),
    Layer("NLLLoss", [Use(lambda: nn.NLLLoss(umiak.ones([3])), (X(2, 3), np.array([0, 2])))]),
    Layer("Dropout", [Use(Args(), X(4), training=False), Use(Args(0.3), X(4), random=True)]),

name       A class in `nn`, or a dotted path from the package. It may have a suffix, as an op's may.
uses       Each has:
  build      The constructor's `Args`, or a function without arguments that returns the layer. It
             runs with the dtype under test as the default one.
  sample     The arguments of one call, as in the op table.
  training   False for a call after `eval()`.
  random     True if only the results' shapes and dtypes are fixed.
  unlike     As for the op table's `Unlike`.
dtypes     float32 and float64 by default.
slack      Multiplies the tolerances.

A use runs with drawn weights. Between them, a row's uses must give every argument of the
constructor and of `forward` a value other than its default; `name` and `*_attr` are seen to here.
"""

import importlib
from collections.abc import Callable, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from pathlib import Path

import numpy as np

import umiak
from tests.ops.table import Args, Case, Row, leaves


@dataclass
class Use:
    build: Args | Callable
    sample: object
    _: KW_ONLY
    training: bool = True
    random: bool = False
    unlike: str | None = None


@dataclass
class Layer:
    name: str
    uses: Sequence[Use]
    dtypes: Sequence[str] = ("float32", "float64")
    slack: float = 1

    @property
    def path(self):
        name = self.name.partition(":")[0]
        return name if "." in name else f"nn.{name}"

    def build(self, use, dtype, **more):
        """A new layer, with its own initial weights. `more` is for the constructor."""
        with default_dtype(dtype), umiak.utils.unique_name.guard():
            if isinstance(use.build, Args):
                kind = reduce(getattr, self.path.split("."), umiak)
                layer = kind(*use.build.args, **(use.build.kwargs | more))
            else:
                layer = use.build()
        layer.train() if use.training else layer.eval()
        return layer

    def case(self, use, layer, dtype):
        """The use's call of `layer`, with nested results in one list."""

        def call(*args, **kwargs):
            with default_dtype(dtype):
                return leaves(layer(*args, **kwargs))

        return Case(Row(self.name, None, [], call=call), use.sample, dtype)


@contextmanager
def default_dtype(dtype):
    before = umiak.get_default_dtype()
    umiak.set_default_dtype(dtype)
    try:
        yield
    finally:
        umiak.set_default_dtype(before)


def draw_weights(layer):
    """Gives a layer weights that depend on nothing but their names and shapes."""
    for key, tensor in layer.state_dict().items():
        if tensor.is_floating_point():
            low = 0.3 if "variance" in key else -0.6
            values = np.random.default_rng(list(key.encode())).uniform(low, 0.6, tensor.shape)
            tensor.set_value(values.astype(str(tensor.dtype).rpartition(".")[2].lower()))


def all_layers():
    """The rows of every family."""
    families = sorted(Path(__file__).parent.glob("*_layers.py"))
    return [
        row
        for path in families
        for row in importlib.import_module(f".{path.stem}", __package__).LAYERS
    ]
