"""The random generator as an object."""

import random
from typing import Any, ClassVar

from umiak._core import as_place, gpu_count, ops


class Generator:
    """The generator that `seed` restarts. All devices share it, so there is just one."""

    _instance: ClassVar["Generator | None"] = None
    # The states that it can switch among. That of the present one is out of date.
    _states: ClassVar[list[list[int]]] = [[]]
    _index = 0

    def __new__(cls, device: Any = None) -> "Generator":
        if device is not None:
            as_place(device)
        Generator._instance = Generator._instance or super().__new__(cls)
        return Generator._instance

    def get_state(self) -> list[int]:
        """Returns the seed, and how many draws have followed it."""
        return list(ops.get_rng_state()[0])

    def set_state(self, state: list[int]) -> None:
        """Returns to a state from `get_state`."""
        ops.set_rng_state([state])

    def initial_seed(self) -> int:
        """Returns the last seed."""
        return self.get_state()[0]

    def manual_seed(self, seed: int) -> "Generator":
        """Restarts from a seed, and returns itself."""
        ops.seed(seed)
        return self

    def seed(self) -> int:
        """Restarts from a seed that the system chooses, and returns that."""
        return self.manual_seed(random.SystemRandom().getrandbits(53)).initial_seed()

    def random(self) -> int:
        """Returns a random integer of up to 63 bits."""
        return int(ops.randint(0, 2**63 - 1, []))

    def register_state_index(self, state: list[int]) -> int:
        """Switches to a further state, and returns its number."""
        self._states.append(list(state))
        self.set_state_index(len(self._states) - 1)
        return self._index

    def get_state_index(self) -> int:
        """Returns the number of the present state."""
        return self._index

    def set_state_index(self, index: int) -> None:
        """Switches to the state of that number, as it was last left."""
        self._states[self._index] = self.get_state()
        self.set_state(self._states[index])
        self._index = index


def get_cuda_rng_state() -> list[list[int]]:
    """Returns the generator's state once for each GPU."""
    return [Generator().get_state() for _ in range(gpu_count())]


def set_cuda_rng_state(state_list: list[list[int]]) -> None:
    """Returns the generator to a state from `get_cuda_rng_state`."""
    if len(state_list) != gpu_count():
        raise ValueError(f"set_cuda_rng_state: needs {gpu_count()} states, one for each GPU")
    if state_list:
        ops.set_rng_state(state_list)


def get_state(device: Any = None) -> list[int]:
    """Returns the state of a device's generator."""
    return Generator(device).get_state()


def set_state(new_state: list[int], device: Any = None) -> None:
    """Returns a device's generator to a state that it had."""
    Generator(device).set_state(new_state)


def manual_seed(seed: int) -> None:
    """Restarts the generator that all devices share."""
    ops.seed(seed)
