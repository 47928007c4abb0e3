"""umiak's own version, and the level of the Paddle API that it implements."""

from umiak import _core

umiak_version = "0.1.0"

full_version = "3.3.1"
major, minor, patch = full_version.split(".")
rc = "0"
commit = f"umiak-{umiak_version}"


def cuda() -> str:
    """Returns the CUDA version of this build: "False", as in Paddle, if no GPU can be used."""
    if not _core.gpu_count():
        return "False"
    number = _core.gpu_versions()[0]
    return f"{number // 1000}.{number % 1000 // 10}"


def cudnn() -> str:
    """Returns the version of cuDNN: "False", as in Paddle, if no GPU can be used."""
    if not _core.gpu_count():
        return "False"
    number = _core.gpu_versions()[1]
    return f"{number // 10000}.{number % 10000 // 100}.{number % 100}"


def show() -> None:
    """Prints both versions."""
    print(f"umiak {umiak_version} (Paddle API {full_version})")
