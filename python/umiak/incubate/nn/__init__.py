"""Experimental parts of `nn`."""

from umiak import _paths
from umiak.incubate.nn import functional
from umiak.incubate.nn._fused import FusedDropoutAdd, FusedLinear
from umiak.incubate.nn._transformer import (
    FusedBiasDropoutResidualLayerNorm,
    FusedFeedForward,
    FusedMultiHeadAttention,
    FusedTransformerEncoderLayer,
)

__all__ = [
    "FusedBiasDropoutResidualLayerNorm",
    "FusedDropoutAdd",
    "FusedFeedForward",
    "FusedLinear",
    "FusedMultiHeadAttention",
    "FusedTransformerEncoderLayer",
    "functional",
]

_paths.serve(globals())
