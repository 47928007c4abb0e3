"""`umiak info`: what a bug report should say of this installation."""

import platform
from importlib import metadata

from umiak import _core, version
from umiak._core import ops
from umiak._runtime.columns import aligned
from umiak.device import cuda


def _installed(*names: str) -> str:
    try:
        return ", ".join(f"{name} {metadata.version(name)}" for name in names)
    except metadata.PackageNotFoundError as error:
        return f"{error.name} is not installed"


def _gpu() -> str:
    try:
        ops.ones([1]).cuda()
    except ValueError as error:
        return str(error)
    return f"{cuda.get_device_name()}, CUDA {version.cuda()}, cuDNN {version.cudnn()}"


def info() -> int:
    """Prints it, and returns the exit status."""
    version.show()
    facts = {
        "system": platform.platform(),
        "python": f"{platform.python_version()}, {_installed('numpy')}",
        "instruction set": _core.instruction_set(),
        "threads": ops.get_num_threads(),
        "gpu": _gpu(),
        "mpi": _installed("mpi4py"),
        "paddle": _installed("paddlepaddle"),
    }
    print(*aligned(facts.items(), left=2), sep="\n")
    return 0
