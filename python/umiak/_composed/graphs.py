"""Sampling graphs by weight, and numbering those with several kinds of edge."""

from __future__ import annotations

from umiak._composed import op
from umiak._composed._sizes import size_of
from umiak._core import DataType, Tensor, geometric, ops


def _owners(counts: Tensor, dtype: DataType | str) -> Tensor:
    """For each edge, the position of its node."""
    return ops.arange(size_of(counts, 0), dtype=dtype).repeat_interleave(counts, 0)


@op
def reindex_heter_graph(
    x: Tensor,
    neighbors: list[Tensor],
    count: list[Tensor],
    value_buffer: Tensor | None = None,
    index_buffer: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns `reindex_graph` for the edges of several graphs, one graph after the other."""
    counts = [each.flatten() for each in count]
    if not counts or len(counts) != len(neighbors):
        raise ValueError("reindex_heter_graph: needs a count for each graph's neighbours")
    everyone = ops.concat([each.flatten() for each in neighbors])
    sources, _, nodes = geometric.reindex_graph(x, everyone, ops.stack(counts).sum(0, "int32"))
    return sources, ops.concat([_owners(each, x.dtype) for each in counts]), nodes


@op
def weighted_sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    edge_weight: Tensor,
    input_nodes: Tensor,
    sample_size: int = -1,
    eids: Tensor | None = None,
    return_eids: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Returns `sample_neighbors`, with each draw in proportion to the remaining edges' weights.

    An edge whose weight is not positive is drawn only when no other is left.
    """
    neighbors, counts, *ids = geometric.sample_neighbors(
        row, colptr, input_nodes, -1, eids, return_eids
    )
    if sample_size < 0:
        return neighbors, counts, *ids
    owners, degrees = _owners(counts, "int64"), counts.astype("int64")
    edges = size_of(owners, 0)
    ranks = ops.arange(edges, dtype="int64") - (degrees.cumsum(0) - degrees).gather(owners)
    starts = colptr.flatten().gather(input_nodes.flatten()).astype("int64")
    weights = edge_weight.detach().flatten().gather(starts.gather(owners) + ranks).astype("float64")
    # Each edge waits an exponential time at its own rate, and the first to arrive are drawn.
    waits = -ops.log1p(-ops.rand([edges], "float64")) / weights
    by_wait = ops.where(weights > 0, waits, ops.full_like(waits, float("inf"))).argsort()
    by_node = by_wait.gather(owners.gather(by_wait).argsort(stable=True))
    drawn = by_node.masked_select(ranks < sample_size).sort()
    taken = degrees.clip(max=sample_size).astype("int32")
    return neighbors.gather(drawn), taken, *(each.gather(drawn) for each in ids)
