"""A program's inputs."""

from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor
from umiak._graph.program import VariableKind
from umiak.fluid._variable import new_feed
from umiak.fluid.layers._emit import Name
from umiak.fluid.reader import PyReader
from umiak.utils import unique_name

__all__ = ["create_py_reader_by_data", "data", "double_buffer", "py_reader", "read_file"]


def data(
    name: str,
    shape: Sequence[int | None],
    append_batch_size: bool = True,
    dtype: Any = "float32",
    lod_level: int = 0,
    type: VariableKind = VariableKind.LOD_TENSOR,
    stop_gradient: bool = True,
) -> Tensor:
    """Returns a variable that each run is fed, without a check of its shape or dtype.

    Unless a size is unknown already, it gets a first axis for the batch.
    """
    has_batch = any(size is None or size < 0 for size in shape)
    sizes = [-1, *shape] if append_batch_size and not has_batch else shape
    variable = new_feed(name, sizes, dtype, lod_level, checks_feed=False, kind=type.value)
    variable.stop_gradient = stop_gradient
    return variable


def py_reader(
    capacity: int,
    shapes: Sequence[Sequence[int]],
    dtypes: Sequence[Any],
    lod_levels: Sequence[int] | None = None,
    name: Name = None,
    use_double_buffer: bool = True,
) -> PyReader:
    """Returns a reader that feeds new variables, which `read_file` gives, once it is started."""
    stem = name or unique_name.generate("py_reader")
    fields = zip(shapes, dtypes, lod_levels or [0] * len(shapes), strict=True)
    variables = [
        data(f"{stem}.field_{n}", shape, False, dtype, level)
        for n, (shape, dtype, level) in enumerate(fields)
    ]
    return create_py_reader_by_data(capacity, variables)


def create_py_reader_by_data(
    capacity: int, feed_list: Sequence[Tensor], name: Name = None, use_double_buffer: bool = True
) -> PyReader:
    """Returns a reader that feeds those variables once it is started."""
    return PyReader(feed_list, capacity, iterable=False)


def double_buffer(reader: PyReader, place: Any = None, name: Name = None) -> PyReader:
    """Returns the reader, which already reads ahead."""
    return reader


def read_file(reader: PyReader) -> Any:
    """Returns the variable that a reader feeds, or a list of several."""
    return reader._feed_list[0] if len(reader._feed_list) == 1 else list(reader._feed_list)
