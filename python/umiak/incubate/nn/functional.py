"""Fused functions."""

from umiak._core import batched_gemm

__all__ = ["batched_gemm"]
