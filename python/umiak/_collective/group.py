"""Sets of ranks, and joining the job."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import count

from umiak._collective.channel import Channel
from umiak._collective.job import ParallelEnv, seat
from umiak._collective.session import session
from umiak._core import ops

_TIMEOUT = timedelta(minutes=30)


class Group:
    """Some of a job's ranks. `rank` is this process's position among them, or -1."""

    backend = "MPI"

    def __init__(self, id: int, ranks: Sequence[int], channel: Channel | None) -> None:
        self.id, self.ranks, self.name = id, list(ranks), f"group_{id}"
        self.nranks = self.world_size = len(self.ranks)
        self.rank = self.get_group_rank(seat().rank)
        # None unless this process has others in the group to talk to.
        self._channel = channel

    def is_member(self) -> bool:
        """Returns whether this process belongs to it."""
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        """Returns the position in the group of one of the job's ranks, or -1."""
        return self.ranks.index(rank) if rank in self.ranks else -1

    def __deepcopy__(self, memo: object) -> "Group":
        return self

    def __repr__(self) -> str:
        return f"Group(id={self.id}, ranks={self.ranks}, rank={self.rank})"


_groups: dict[int, Group] = {}
_numbers = count(1)


def init_parallel_env() -> Group:
    """Joins the job's other processes, if there are any, and returns the group of all.

    If the current device is "gpu:0", each rank on a host moves on to a GPU of its own.
    """
    if not _groups:
        ranks, channel = range(seat().size), None
        if len(ranks) > 1:
            channel = Channel(session().world.Dup(), "group_0", ranks, _TIMEOUT.total_seconds())
            if ops.get_device() == "gpu:0":
                ops.set_device(f"gpu:{ParallelEnv().device_id}")
        _groups[0] = Group(0, ranks, channel)
    return _groups[0]


def resolve(caller: str, group: Group | None) -> Group:
    """Returns the group, or for None that of all ranks."""
    if not isinstance(group, Group | None):
        raise TypeError(f"{caller}: group must be a Group, got {type(group).__name__}")
    return init_parallel_env() if group is None else group


def new_group(
    ranks: Sequence[int] | None = None, backend: str | None = None, timeout: timedelta = _TIMEOUT
) -> Group:
    """Returns a group of those ranks, in rising order. Every rank of the job must call it.

    Whichever `backend` is named, a tensor's place chooses between MPI and NCCL.
    """
    if backend not in (None, "nccl", "gloo", "mpi"):
        raise ValueError(f"new_group: there is no backend {backend!r}")
    world = init_parallel_env()
    members = sorted(world.ranks if ranks is None else ranks)
    if not members or len(set(members) & set(world.ranks)) < len(members):
        raise ValueError(f"new_group: needs distinct ranks below {world.nranks}, got {ranks}")
    number, channel = next(_numbers), None
    if world._channel is not None:
        world._channel.agree(f"new_group of {members}")
        talks = world.rank in members and len(members) > 1
        communicator = world._channel.communicator.Split(0 if talks else session().mpi.UNDEFINED)
        if talks:
            channel = Channel(communicator, f"group_{number}", members, timeout.total_seconds())
    _groups[number] = Group(number, members, channel)
    return _groups[number]


def destroy_process_group(group: Group | None = None) -> None:
    """Frees a group, which cannot be used again; for None or the group of all ranks, every group.

    All of its ranks must call it.
    """
    if group is not None and _groups.get(resolve("destroy_process_group", group).id) is not group:
        raise ValueError(f"destroy_process_group: group {group.id} has been destroyed already")
    for number in list(_groups) if group is None or group.id == 0 else [group.id]:
        if channel := _groups.pop(number)._channel:
            channel.close()


def get_group(id: int = 0) -> Group:
    """Returns the group of that number; 0 is that of all ranks."""
    init_parallel_env()
    if id not in _groups:
        raise ValueError(f"get_group: there is no group {id}")
    return _groups[id]


def get_rank(group: Group | None = None) -> int:
    """Returns the number of this process in the job, or in a group."""
    return seat().rank if group is None else resolve("get_rank", group).rank


def get_world_size(group: Group | None = None) -> int:
    """Returns the number of processes in the job, or in a group."""
    return seat().size if group is None else resolve("get_world_size", group).nranks


def is_available() -> bool:
    """Returns whether this build can train on several processes."""
    return True


def is_initialized() -> bool:
    """Returns whether this process has joined others."""
    return bool(_groups) and _groups[0].nranks > 1
