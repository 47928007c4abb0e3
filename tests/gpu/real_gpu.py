"""A pytest plugin, `-p tests.gpu.real_gpu`, for xdist's workers on a real card."""

import os

import umiak

failed = False


def pytest_runtest_logreport(report):
    global failed
    failed = failed or report.failed


def pytest_runtest_setup():
    """After a bad address CUDA fails every call, so the worker makes way for a new one."""
    global failed
    if not failed:
        return
    failed = False
    try:
        umiak.device.cuda.synchronize()
    except Exception as error:
        if str(error).startswith("CUDA"):
            os._exit(1)
