"""How auto-parallel would lay a tensor out. Libraries make these as they are imported; whatever
takes one raises."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Replicate:
    """Every rank has the whole tensor."""


@dataclass(frozen=True)
class Shard:
    """Each rank has a slice of the axis `dim`."""

    dim: int
