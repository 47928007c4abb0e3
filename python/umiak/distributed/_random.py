"""Random streams with names, so that ranks can draw alike in one place and apart in another."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from umiak._collective.sharding import tensor_parallel_group
from umiak._core import ops

__all__ = ["RNGStatesTracker", "get_rng_state_tracker", "model_parallel_random_seed"]

MODEL_PARALLEL_RNG = "model_parallel_rng"


class RNGStatesTracker:
    """Keeps states of the random generator by name."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forgets every state."""
        self.states_: dict[str, Any] = {}
        self.seeds_: set[int] = set()

    def add(self, name: str, seed: int) -> None:
        """Starts a stream. Neither its name nor its seed may be in use."""
        if seed in self.seeds_:
            raise ValueError(f"RNGStatesTracker.add: seed {seed} already exists")
        if name in self.states_:
            raise ValueError(f"RNGStatesTracker.add: state {name} already exists")
        outer = ops.get_rng_state()
        ops.seed(seed)
        self.states_[name] = ops.get_rng_state()
        self.seeds_.add(seed)
        ops.set_rng_state(outer)

    def get_states_tracker(self) -> dict[str, Any]:
        """Returns the present states, by name."""
        return dict(self.states_)

    def set_states_tracker(self, states: Mapping[str, Any]) -> None:
        """Returns to what `get_states_tracker` gave."""
        self.states_ = dict(states)

    @contextmanager
    def rng_state(self, name: str = MODEL_PARALLEL_RNG) -> Iterator[None]:
        """Has the block draw from the named stream, and leaves the ordinary one where it was."""
        if name not in self.states_:
            raise ValueError(f"RNGStatesTracker.rng_state: state {name} does not exist")
        outer = ops.get_rng_state()
        ops.set_rng_state(self.states_[name])
        try:
            yield
        finally:
            self.states_[name] = ops.get_rng_state()
            ops.set_rng_state(outer)


_tracker = RNGStatesTracker()


def get_rng_state_tracker() -> RNGStatesTracker:
    """Returns the process's tracker."""
    return _tracker


def _draw_seed() -> int:
    return int(ops.randint(0, 2**62, [1]))


def model_parallel_random_seed(seed: int | None = None) -> None:
    """Has the tensor-parallel ranks draw alike, and apart in the stream `model_parallel_rng`.

    Without a seed, the first of them draws one.
    """
    group = tensor_parallel_group()
    if seed is None:
        seed = _draw_seed()
        if group is not None and group._channel is not None:
            group._channel.agree("model_parallel_random_seed")
            seed = int(group._channel.objects(seed)[0])
    _tracker.reset()
    _tracker.add(MODEL_PARALLEL_RNG, seed + 1 + (0 if group is None else group.rank))
    ops.seed(seed)


def own_stream(rank: int) -> AbstractContextManager[None]:
    """Returns a block in which each rank of a group draws apart, even if all had one seed."""
    if MODEL_PARALLEL_RNG not in _tracker.states_:
        _tracker.add(MODEL_PARALLEL_RNG, _draw_seed() + rank)
    return _tracker.rng_state()
