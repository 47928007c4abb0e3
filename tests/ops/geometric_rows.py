import numpy as np

from tests.ops.table import FLOATS, REALS, Args, Row, Unlike, X

POOLS = {"sum": np.sum, "mean": np.mean, "max": np.max, "min": np.min}
MESSAGES = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
# No edge leads to node 2.
SOURCES, TARGETS = np.array([0, 1, 2, 0, 3]), np.array([1, 3, 1, 0, 1])
EDGES = SOURCES, TARGETS
NONE = np.zeros(0, "int64")


def pooled(rows, ids, count, pool):
    out = np.zeros((count, *rows.shape[1:]), rows.dtype)
    for i in np.unique(ids):
        out[i] = POOLS[pool](rows[ids.ravel() == i], axis=0)
    return out


def combined(x, y, message_op):
    rank = max(x.ndim, y.ndim, 2)
    x, y = (a.reshape(len(a), *[1] * (rank - a.ndim), *a.shape[1:]) for a in (x, y))
    return MESSAGES[message_op](x, y)


def send_u_recv(x, sources, targets, reduce_op="sum", out_size=None):
    return pooled(x[sources.ravel()], targets, out_size or len(x), reduce_op)


def send_ue_recv(x, y, sources, targets, message_op="add", reduce_op="sum", out_size=None):
    return pooled(combined(x[sources], y, message_op), targets, out_size or len(x), reduce_op)


def send_uv(x, y, sources, targets, message_op="add"):
    return combined(x[sources], y[targets], message_op)


def segment_row(pool):
    def reference(data, ids):
        return pooled(data, ids, ids.max(initial=-1) + 1, pool)

    sorted_ids = np.array([1, 1, 1, 3, 4])
    samples = [(X(5, 3), sorted_ids), (X(5), np.int32(sorted_ids)), (X(5, 2, 2), TARGETS)]
    return Row(f"geometric.segment_{pool}", reference, [*samples, (X(0, 2), NONE)], REALS)


def sample_neighbors(row, colptr, nodes, sample_size=-1, eids=None, return_eids=False):
    edges = [np.arange(colptr[node], colptr[node + 1]) for node in nodes]
    found = row[np.concatenate(edges)], np.int32([len(own) for own in edges])
    return (*found, eids[np.concatenate(edges)]) if return_eids else found


def reindex_graph(x, neighbors, count, *buffers):
    nodes = list(dict.fromkeys([*x, *neighbors]))
    sources = np.array([nodes.index(node) for node in neighbors], x.dtype)
    return sources, np.arange(len(x), dtype=x.dtype).repeat(count), np.array(nodes)


def reindex_heter_graph(x, neighbors, count, *buffers):
    sources, _, nodes = reindex_graph(x, np.concatenate(neighbors), sum(count))
    return sources, np.concatenate([np.arange(len(x)).repeat(own) for own in count]), nodes


GRAPH = np.array([3, 2, 0, 3, 1, 0]), np.array([0, 2, 2, 5, 6])
SAMPLED = np.array([5, 1, 2]), np.array([8, 9, 0, 1, 5, 6, 8]), np.int32([2, 3, 2])
WEIGHTS = np.float32([1, 2, 3, 1, 2, 1])
KINDS = SAMPLED[0], [SAMPLED[1], np.array([7, 2, 9])], [SAMPLED[2], np.int32([0, 2, 1])]
SCRATCH = np.full(10, -1, "int32")
TWICE = "gradient of equal extremes in `geometric`"

ROWS = [
    *map(segment_row, POOLS),
    Row(
        "geometric.send_u_recv",
        send_u_recv,
        [
            *((X(4, 3), *EDGES, pool) for pool in POOLS),
            (X(4), np.int32(SOURCES[:, None]), np.int32(TARGETS[:, None]), "mean", 6),
            (X(3, 2), NONE, NONE, "max"),
            Unlike(TWICE, (X(2, 2), np.array([0, 0, 1]), np.array([1, 1, 0]), "max")),
        ],
        REALS,
    ),
    Row(
        "geometric.send_ue_recv",
        send_ue_recv,
        [
            (X(4, 3), X(5, 3), *EDGES),
            (X(4), X(5), *EDGES, "sub", "mean"),
            (X(4, 2, 3), X(5, 2, 1), *EDGES, "mul", "max"),
            (X(4, 3), X(5, low=1), *EDGES, "div", "min", 5),
        ],
        FLOATS,
        slack=2,
    ),
    Row(
        "geometric.send_uv",
        send_uv,
        [
            *((X(4, 3), X(4, 3, low=1), *EDGES, message) for message in MESSAGES),
            (X(4), X(4), *EDGES),
            (X(4, 3), X(4, 2, 1), *EDGES, "mul"),
        ],
    ),
    Row(
        "geometric.sample_neighbors",
        lambda *args, perm_buffer=None: sample_neighbors(*args),
        [
            (*GRAPH, np.array([2, 1, 0])),
            Args(*map(np.int32, GRAPH), np.int32([3, 0]), 2, perm_buffer=np.int32(range(6))),
            (*GRAPH, np.array([2, 2, 3]), 3, np.arange(6) * 10, True),
        ],
        ["int64"],
    ),
    Row(
        "geometric.weighted_sample_neighbors",
        lambda row, colptr, _weights, *rest: sample_neighbors(row, colptr, *rest),
        [
            (*GRAPH, WEIGHTS, np.array([2, 1, 0])),
            (*GRAPH, WEIGHTS, np.array([2, 2, 3]), 3, np.arange(6) * 10, True),
        ],
        ["int64"],
    ),
    Row(
        "geometric.reindex_heter_graph",
        reindex_heter_graph,
        [KINDS, (*KINDS, SCRATCH, SCRATCH)],
        ["int64"],
    ),
    Row(
        "geometric.reindex_graph", reindex_graph, [SAMPLED, (*SAMPLED, SCRATCH, SCRATCH)], ["int64"]
    ),
]
