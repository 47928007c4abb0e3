"""The job's ranks as a grid, with an axis for each kind of parallelism."""

import math
from collections import namedtuple
from collections.abc import Sequence
from itertools import product, starmap
from typing import Any

from umiak._collective.group import Group, get_rank, get_world_size, new_group

__all__ = ["CommunicateTopology", "HybridCommunicateGroup", "ParallelMode"]

_AXES = ("data", "pipe", "sharding", "sep", "context", "model")

# The groups of the last `fleet.init`.
_HYBRID_PARALLEL_GROUP: "HybridCommunicateGroup | None" = None


class ParallelMode:
    """The kinds of parallelism."""

    DATA_PARALLEL, TENSOR_PARALLEL, PIPELINE_PARALLEL, SHARDING_PARALLEL = range(4)
    SEGMENT_PARALLEL = 4


class CommunicateTopology:
    """Numbers the points of a grid, with the last axis the fastest."""

    def __init__(
        self, hybrid_group_names: Sequence[str] = _AXES, dims: Sequence[int] = (1,) * len(_AXES)
    ) -> None:
        if len(hybrid_group_names) != len(dims) or min(dims) < 1:
            raise ValueError(
                f"CommunicateTopology: {hybrid_group_names} each need a positive size, got {dims}"
            )
        self._parallel_names, self._dims = list(hybrid_group_names), list(dims)
        self.coordinate: Any = namedtuple("Coordinate", self._parallel_names)  # type: ignore[misc]
        self._points: list[Any] = list(starmap(self.coordinate, product(*map(range, dims))))

    def get_hybrid_group_names(self) -> list[str]:
        """Returns the axes' names."""
        return self._parallel_names

    def get_dim(self, axis_name: str) -> int:
        """Returns an axis's size."""
        return self._dims[self._parallel_names.index(axis_name)]

    get_dim_size = get_dim

    def world_size(self) -> int:
        """Returns the number of points."""
        return math.prod(self._dims)

    def get_rank(self, **args: int) -> int:
        """Returns the rank at a position on every axis."""
        return self._points.index(self.coordinate(**args))

    def get_coord(self, rank: int) -> Any:
        """Returns a rank's position on each axis, as a named tuple."""
        return self._points[rank]

    def get_axis_list(self, axis_name: str, index: int) -> list[int]:
        """Returns the ranks at one position on an axis."""
        return [rank for rank, at in enumerate(self._points) if getattr(at, axis_name) == index]

    def get_fused_ranks(self, fused_axis: Sequence[str]) -> list[list[int]]:
        """Returns each set of ranks that differ only on those axes."""
        sets: dict[Any, list[int]] = {}
        for rank, point in enumerate(self._points):
            sets.setdefault(point._replace(**dict.fromkeys(fused_axis, 0)), []).append(rank)
        return list(sets.values())

    def get_comm_list(self, axis_name: str) -> list[list[int]]:
        """Returns each set of ranks that differ only on that axis."""
        return self.get_fused_ranks([axis_name])

    def get_rank_from_stage(self, global_rank: int, **kwargs: int) -> int:
        """Returns the rank that differs from another by having those positions."""
        return self._points.index(self._points[global_rank]._replace(**kwargs))


class HybridCommunicateGroup:
    """This rank's group along each axis. Every rank of the job must make it."""

    def __init__(self, topology: CommunicateTopology) -> None:
        names = topology.get_hybrid_group_names()
        for name in set(names) - {"data", "sharding", "model"}:
            if topology.get_dim(name) > 1:
                raise NotImplementedError(f"fleet: umiak does not implement {name} parallelism")
        if topology.world_size() != get_world_size():
            sizes = {name: size for name in names if (size := topology.get_dim(name)) > 1}
            raise ValueError(
                f"fleet: the degrees {sizes} need {topology.world_size()} ranks, "
                f"in a job of {get_world_size()}"
            )
        self._topo, self.global_rank, self.nranks = topology, get_rank(), get_world_size()
        self._dp_comm_group = self._group_along("data")
        self._sharding_comm_group = self._group_along("sharding")
        self._mp_comm_group = self._group_along("model")
        self._pp_comm_group = self._group_along("pipe")
        self._dp_degree, self._mp_degree = self._dp_comm_group.nranks, self._mp_comm_group.nranks
        self._sharding_degree = self._sharding_comm_group.nranks

    def _group_along(self, axis: str) -> Group:
        known = [axis] if axis in self._topo.get_hybrid_group_names() else []
        groups = [new_group(ranks) for ranks in self._topo.get_fused_ranks(known)]
        return next(group for group in groups if group.is_member())

    def __deepcopy__(self, memo: object) -> "HybridCommunicateGroup":
        return self

    def topology(self) -> CommunicateTopology:
        """Returns the grid."""
        return self._topo

    def get_global_rank(self) -> int:
        """Returns this process's rank in the job."""
        return self.global_rank

    def get_parallel_mode(self) -> int:
        """Returns the `ParallelMode` that says how a model is wrapped."""
        if self._mp_degree > 1:
            return ParallelMode.TENSOR_PARALLEL
        is_sharded = self._sharding_degree > 1
        return ParallelMode.SHARDING_PARALLEL if is_sharded else ParallelMode.DATA_PARALLEL

    def get_data_parallel_group(self) -> Group:
        """Returns the ranks that differ only in their data."""
        return self._dp_comm_group

    def get_data_parallel_rank(self) -> int:
        """Returns this rank's position among them."""
        return self._dp_comm_group.rank

    def get_data_parallel_world_size(self) -> int:
        """Returns their number."""
        return self._dp_degree

    def get_data_parallel_group_src_rank(self) -> int:
        """Returns the first of them."""
        return self._dp_comm_group.ranks[0]

    def get_model_parallel_group(self) -> Group:
        """Returns the ranks that each hold a slice of the split layers."""
        return self._mp_comm_group

    def get_model_parallel_rank(self) -> int:
        """Returns this rank's position among them."""
        return self._mp_comm_group.rank

    def get_model_parallel_world_size(self) -> int:
        """Returns their number."""
        return self._mp_degree

    def get_model_parallel_group_src_rank(self) -> int:
        """Returns the first of them."""
        return self._mp_comm_group.ranks[0]

    def get_sharding_parallel_group(self) -> Group:
        """Returns the ranks that each hold a share of the optimizer's state."""
        return self._sharding_comm_group

    def get_sharding_parallel_rank(self) -> int:
        """Returns this rank's position among them."""
        return self._sharding_comm_group.rank

    def get_sharding_parallel_world_size(self) -> int:
        """Returns their number."""
        return self._sharding_degree

    def get_sharding_parallel_group_src_rank(self) -> int:
        """Returns the first of them."""
        return self._sharding_comm_group.ranks[0]

    def get_pipe_parallel_group(self) -> Group:
        """Returns this rank alone: umiak has neither pipelines nor segments."""
        return self._pp_comm_group

    def get_stage_id(self) -> int:
        """Returns 0."""
        return self._pp_comm_group.rank

    def get_pipe_parallel_world_size(self) -> int:
        """Returns 1."""
        return self._pp_comm_group.nranks

    get_sep_parallel_group, get_sep_parallel_rank = get_pipe_parallel_group, get_stage_id
    get_sep_parallel_world_size = get_pipe_parallel_world_size
