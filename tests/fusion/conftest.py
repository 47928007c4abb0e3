import pytest

from umiak import _core


@pytest.fixture(autouse=True)
def default_sizes():
    """Starts each test as a user's program starts, even under --fuse."""
    fusing = _core.exchange_fusing(False)
    sizes = _core.exchange_fusion_sizes(1 << 16, 1 << 15)
    yield
    _core.exchange_fusion_sizes(*sizes)
    _core.exchange_fusing(fusing)
