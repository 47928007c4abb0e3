"""The layers that own their parameters. They build programs too, which is how they are compared."""

from tests.fluid.fluid_table import case, ids, real
from tests.fluid.network_cases import IMAGE
from umiak import fluid

for label, (arguments, *inputs) in {
    "Linear": ((4, 3, None, None, "tanh"), real(2, 3, 4)),
    "Conv2D": ((4, 6, 3, 2, 1, 1, 2), IMAGE),
    "Conv2DTranspose": ((4, 3, 3, None, 1, 2), IMAGE),
    "Pool2D": ((3, "avg", 2, 1), IMAGE),
    "Embedding": (([5, 3], False, False, 1), ids(5, 4, 2)),
    "BatchNorm": ((4, "relu"), IMAGE),
    "LayerNorm": (([7, 6],), IMAGE),
}.items():
    case(
        label,
        lambda *x, kind=label, arguments=arguments: getattr(fluid.dygraph, kind)(*arguments)(*x),
        *inputs,
        names=False,
        eager=False,
    )
case(
    "GRUUnit",
    lambda *x: fluid.dygraph.GRUUnit(9)(*x)[0],
    real(4, 9),
    real(4, 3),
    names=False,
    eager=False,
)
