"""What Paddle 1.x kept outside its settled API."""

import math

from umiak._graph.program import Program
from umiak.fluid.contrib import layers

__all__ = ["layers", "memory_usage"]


def memory_usage(program: Program, batch_size: int) -> tuple[float, float, str]:
    """Returns Paddle's estimate, 5% to 10% over all that the operators write, and its unit."""
    if batch_size <= 0:
        raise ValueError(f"memory_usage: batch_size must be positive, got {batch_size}")
    block = program.global_block()
    written = [
        block.var(name) for name in {name for op in block.ops for name in op.output_arg_names}
    ]
    size = float(
        sum(
            x.element_size() * math.prod(batch_size if n < 0 else n for n in x.shape)
            for x in written
        )
    )
    power = (size > 2**10) + (size > 2**20)
    return size / 1024**power * 1.05, size / 1024**power * 1.1, ("B", "KB", "MB")[power]
