import gc

import numpy as np
import pytest

import umiak


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="the device on which the tests compute")
    parser.addoption("--fuse", action="store_true", help="fuses all ops, however small")


def pytest_configure(config):
    umiak.set_device(config.getoption("device"))
    if config.getoption("fuse"):
        umiak._core.exchange_fusion_sizes(least=1, tile=4)
        umiak._core.exchange_fusing(True)


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name == "gpu" and umiak.get_device() == "cpu") or None


def pytest_collection_finish():
    gc.collect()
    gc.freeze()  # Or each export and each full collection would walk all the tests.


def pytest_runtest_setup(item):
    if item.get_closest_marker("cpu_only") and item.config.getoption("device") != "cpu":
        pytest.skip("is about the CPU")
    if item.get_closest_marker("without_gpu") and umiak.is_compiled_with_cuda():
        pytest.skip("is about a machine without a GPU")
    umiak.set_device(item.config.getoption("device"))


@pytest.fixture
def thread_counts():
    """An iterator that sets the number of threads to each count that it yields."""

    def each():
        for count in (1, 2, 3, 7):
            umiak.set_num_threads(count)
            yield count

    before = umiak.get_num_threads()
    yield each()
    umiak.set_num_threads(before)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def fresh_names():
    with umiak.utils.unique_name.guard():
        yield
