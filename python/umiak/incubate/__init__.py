"""Parts of Paddle that it still calls experimental."""

from umiak import _paths
from umiak._core.geometric import segment_max, segment_mean, segment_min, segment_sum
from umiak.incubate import distributed, layers, nn, optimizer
from umiak.incubate._functions import (
    identity_loss,
    softmax_mask_fuse,
    softmax_mask_fuse_upper_triangle,
)
from umiak.incubate._graphs import (
    graph_khop_sampler,
    graph_reindex,
    graph_sample_neighbors,
    graph_send_recv,
)
from umiak.incubate.optimizer import LookAhead, ModelAverage

__all__ = [
    "LookAhead",
    "ModelAverage",
    "distributed",
    "graph_khop_sampler",
    "graph_reindex",
    "graph_sample_neighbors",
    "graph_send_recv",
    "identity_loss",
    "layers",
    "nn",
    "optimizer",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_sum",
    "softmax_mask_fuse",
    "softmax_mask_fuse_upper_triangle",
]

_paths.serve(globals())
