"""The embedding whose table Paddle keeps on parameter servers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from umiak import _core
from umiak._core import Tensor
from umiak._graph.mode import default_main_program, default_startup_program, in_dynamic_mode
from umiak._graph.operators import run_operator
from umiak._parameters.parameter import AttrLike, _as_attr
from umiak.static._entries import EntryAttr
from umiak.static._server_tables import ServerTable
from umiak.utils import unique_name

# As a scope does for other parameters, a name stands for one table in all programs.
_tables: WeakValueDictionary[str, ServerTable] = WeakValueDictionary()


def sparse_embedding(
    input: Tensor,
    size: Sequence[int],
    padding_idx: int | None = None,
    is_test: bool = False,
    entry: EntryAttr | None = None,
    table_class: str = "MemorySparseTable",
    param_attr: AttrLike = None,
    dtype: Any = "float32",
    slot: int | None = None,
) -> Tensor:
    """Returns each id's row, on an axis that replaces the ids' last one of size 1.

    The table grows as `entry` admits ids, unless `is_test`, and `size[0]` does not bound it. Calls
    share a table by the name in `param_attr`. `slot` labels rows in Paddle's files, and changes no
    result. See docs/tables.md.
    """
    if not isinstance(input, Tensor) or input.shape[-1:] not in ([1], (1,)):
        got = input.shape if isinstance(input, Tensor) else type(input).__name__
        raise ValueError(f"sparse_embedding: the last axis of the ids must have size 1, got {got}")
    if table_class not in ("MemorySparseTable", "CommonSparseTable", "SSDSparseTable"):
        raise ValueError(f"sparse_embedding: there is no table_class {table_class!r}")
    if not isinstance(entry, EntryAttr | None):
        raise ValueError(f"sparse_embedding: entry must be one of the entry rules, got {entry!r}")
    settings: dict[str, Any] = {"directory": "."} if table_class == "SSDSparseTable" else {}
    table, entry = (size, padding_idx, param_attr, dtype), entry or EntryAttr()
    settings |= entry._settings()
    return look_up("sparse_embedding", input, True, *table, is_test, settings, entry._variables())


def look_up(
    caller: str,
    ids: Tensor,
    drops_last_axis: bool,
    size: Sequence[int],
    padding_idx: int | None,
    param_attr: AttrLike,
    dtype: Any,
    is_test: bool = False,
    settings: dict[str, Any] | None = None,
    counts: tuple[str, ...] = (),
) -> Tensor:
    """Returns each id's row on a last axis, from the table that `param_attr` names."""
    if in_dynamic_mode() or not ids._is_symbol():
        raise RuntimeError(f"{caller}: needs a program's ids; in eager mode use nn.HashEmbedding")
    if len(size) != 2:
        raise ValueError(f"{caller}: size must be (rows, width), got {size}")
    if padding_idx is not None and padding_idx < 0:
        padding_idx += size[0]
    owner, attr = unique_name.generate(caller), _as_attr(param_attr)
    name = attr.name or unique_name.generate(f"{owner}.w")
    kind = {"embedding_dim": size[1], "padding_idx": padding_idx, "dtype": _core.as_dtype(dtype)}
    kind |= settings or {}

    main, startup = default_main_program(), default_startup_program()
    table, used = _tables.get(name), {lookup.table for lookup in main._lookups}
    # Within a program, or to test one, a call need not repeat the entry rule or the initializer.
    fits = table is not None and kind.items() <= table.settings.items()
    if table is not None and not (
        fits if is_test or table in used else table.is_made_by(attr, kind)
    ):
        if table in used:
            raise ValueError(f"{caller}: table {name!r} has the settings {table.settings}")
        table = None
    if table is None:
        table = _tables[name] = ServerTable(replace(attr, name=name), kind)
    if table not in used:
        table.append_start(startup)
    return table.append_lookup(main, ids, drops_last_axis, f"{owner}.tmp_0", not is_test, counts)


def continuous_value_model(input: Tensor, cvm: Tensor, use_cvm: bool = True) -> Tensor:
    """Returns rows without their first two columns, where Paddle counts shows and clicks."""
    if use_cvm:
        raise NotImplementedError("continuous_value_model: umiak's rows hold no shows or clicks")
    attrs = {"axes": [1], "starts": [2], "ends": [input.shape[1]]}
    return run_operator("slice", {"Input": input}, attrs)[0]
