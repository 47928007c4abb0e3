"""The CPU, with the names that `get_device_module` gives for any device."""

from umiak._runtime.generator import get_state as get_rng_state
from umiak._runtime.generator import manual_seed
from umiak._runtime.generator import set_state as set_rng_state

__all__ = ["device_count", "get_rng_state", "manual_seed", "set_rng_state"]


def device_count() -> int:
    """Returns 0, as Paddle does: it counts accelerators."""
    return 0
