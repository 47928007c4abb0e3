"""The earlier forms of `geometric`'s functions, and sampling over several hops."""

from collections.abc import Sequence

import numpy as np

from umiak._composed._sizes import size_of
from umiak._core import Tensor, geometric, ops


def graph_send_recv(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    pool_type: str = "sum",
    out_size: int | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns `geometric.send_u_recv`."""
    return geometric.send_u_recv(x, src_index, dst_index, pool_type, out_size)


def graph_reindex(
    x: Tensor,
    neighbors: Tensor,
    count: Tensor,
    value_buffer: Tensor | None = None,
    index_buffer: Tensor | None = None,
    flag_buffer_hashtable: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Returns `geometric.reindex_graph`; `count` may go over the nodes once for each kind of edge.

    The buffers change no result.
    """
    if count.shape == x.shape:
        return geometric.reindex_graph(x, neighbors, count)
    by_kind = count.reshape([-1, size_of(x, 0)])
    sources, _, nodes = geometric.reindex_graph(x, neighbors, by_kind.sum(0).astype(count.dtype))
    numbers = ops.ones_like(by_kind, x.dtype).cumsum(1).astype(x.dtype) - 1
    return sources, numbers.flatten().repeat_interleave(count), nodes


def graph_sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    input_nodes: Tensor,
    eids: Tensor | None = None,
    perm_buffer: Tensor | None = None,
    sample_size: int = -1,
    return_eids: bool = False,
    flag_perm_buffer: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Returns `geometric.sample_neighbors`. The buffer changes no result."""
    return geometric.sample_neighbors(
        row, colptr, input_nodes, sample_size, eids, return_eids, perm_buffer
    )


def graph_khop_sampler(
    row: Tensor,
    colptr: Tensor,
    input_nodes: Tensor,
    sample_sizes: Sequence[int],
    sorted_eids: Tensor | None = None,
    return_eids: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Samples the neighbours of nodes, then of those that are new, and so on; in eager mode.

    Returns the edges' sources and targets as columns, in a new numbering; the nodes in the order of
    that; the new numbers of `input_nodes`; and with `return_eids` the edges' ids.
    """
    if row._is_symbol() or input_nodes._is_symbol() or not sample_sizes:
        raise ValueError("graph_khop_sampler: needs eager tensors, and at least one sample size")

    def tensor(values: Sequence[int]) -> Tensor:
        return ops.to_tensor(np.array(values, "int64"), row.dtype, row.place)

    starts = input_nodes.flatten().tolist()
    numbers = {node: number for number, node in enumerate(dict.fromkeys(starts))}
    sources, targets, ids, done = [], [], [], 0
    for size in sample_sizes:
        frontier = tensor(list(numbers)[done:])
        neighbors, counts, *edges = geometric.sample_neighbors(
            row, colptr, frontier, size, sorted_eids, return_eids
        )
        targets += np.repeat(np.arange(done, len(numbers)), counts.numpy()).tolist()
        done = len(numbers)
        sources += [numbers.setdefault(node, len(numbers)) for node in neighbors.tolist()]
        ids += edges
    return (
        tensor(sources).unsqueeze(1),
        tensor(targets).unsqueeze(1),
        tensor(list(numbers)),
        tensor([numbers[node] for node in starts]),
        *([ops.concat(ids)] if return_eids else []),
    )
