from pathlib import Path

import pytest

import umiak
from tests.processes import PATH_TO_TESTS, RUN, python

HERE = Path(__file__).parent


@pytest.fixture
def launch(tmp_path):
    """Runs a script on that many ranks, in an empty folder, and returns how it went."""
    pytest.importorskip("mpi4py")

    def run(ranks, *arguments, options=()):
        launcher = ["-m", "paddle.distributed.launch", "--nproc_per_node", str(ranks), *options]
        return python(*RUN, *launcher, *arguments, cwd=tmp_path, PYTHONPATH=PATH_TO_TESTS)

    return run


@pytest.fixture
def job(launch):
    """Runs a function of a test module on each rank, on the device under test."""
    device = umiak.get_device()[:3]
    if device == "gpu" and "mock" in umiak.device.cuda.get_device_name():
        device = "mock"

    def run(ranks, function, *arguments, succeeds=True):
        done = launch(
            ranks, HERE / "rank.py", device, function.__module__, function.__name__, *arguments
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done

    return run
