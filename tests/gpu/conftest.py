import numpy as np
import pytest

from umiak import _core


@pytest.fixture(autouse=True)
def same_samples():
    """Each test draws the same numbers, whichever ran before it."""
    from tests.gpu.comparing import RNG

    RNG.bit_generator.state = np.random.default_rng(0).bit_generator.state


@pytest.fixture
def fuses_any_size():
    """In static functions alone, even under --fuse."""
    fusing, sizes = _core.exchange_fusing(False), _core.exchange_fusion_sizes(1, 4)
    yield
    _core.exchange_fusion_sizes(*sizes)
    _core.exchange_fusing(fusing)
