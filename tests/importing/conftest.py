import pytest

from tests.importing import recorded


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    recorded.unpack(folder)
    return folder
