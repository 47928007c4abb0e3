"""What the `job` fixture runs on each rank, and what its functions share."""

import importlib
import sys
import warnings

import numpy as np

import umiak
from umiak import distributed as dist
from umiak._collective import nccl


def share(array):
    """This rank's part of a batch."""
    return np.split(array, dist.get_world_size())[dist.get_rank()]


def assert_close(got, expected):
    np.testing.assert_allclose(np.array(got), np.array(expected), 1e-5, 1e-5, strict=True)


if __name__ == "__main__":
    device, module, function, *arguments = sys.argv[1:]
    if device == "mock":
        importlib.import_module("tests.gpu.mock_gpu")
        library = importlib.import_module("tests.gpu.mock_nccl").MockNccl()
        nccl._library = lambda: library
    # The mock has two GPUs, so two ranks use NCCL, and three share and go through the host.
    umiak.set_device("cpu" if device == "cpu" else "gpu")
    warnings.simplefilter("error")
    dist.init_parallel_env()
    getattr(importlib.import_module(module), function)(*arguments)
