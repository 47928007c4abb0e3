import pytest

import recorded


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    recorded.unpack(folder)
    return folder
