import pytest

import umiak


@pytest.fixture(autouse=True)
def back_to_eager_mode():
    yield
    umiak.disable_static()
