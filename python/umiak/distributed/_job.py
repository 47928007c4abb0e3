"""This process's place in its job."""

import os


def check_alone(caller: str, group: None = None) -> None:
    """Raises unless this process is the whole job, so that none trains apart from the others."""
    if group is not None:
        raise NotImplementedError(f"{caller}: umiak does not implement groups")
    if (count := os.environ.get("PADDLE_TRAINERS_NUM", "1")) != "1":
        raise NotImplementedError(f"{caller}: umiak cannot be one of {count} trainers")


def get_rank(group: None = None) -> int:
    """Returns the number of this process in the job."""
    check_alone("get_rank", group)
    return 0


def get_world_size(group: None = None) -> int:
    """Returns the number of processes in the job."""
    check_alone("get_world_size", group)
    return 1


def init_parallel_env() -> None:
    """Joins the job's other processes, if there are any."""
    check_alone("init_parallel_env")


def is_available() -> bool:
    """Returns whether this build can train on several processes."""
    return False


def is_initialized() -> bool:
    """Returns whether this process has joined others."""
    return False


class ParallelEnv:
    """The rank, the size of the job and the device's number, each under both of its names."""

    def __init__(self) -> None:
        self.rank = self.local_rank = get_rank()
        self.world_size = self.nranks = get_world_size()
        self.device_id = self.dev_id = 0
