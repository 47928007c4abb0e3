import numpy as np
import pytest


@pytest.fixture(autouse=True)
def same_samples():
    """Each test draws the same numbers, whichever ran before it."""
    from tests.gpu.comparing import RNG

    RNG.bit_generator.state = np.random.default_rng(0).bit_generator.state
