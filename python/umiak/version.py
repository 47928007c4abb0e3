"""umiak's own version, and the level of the Paddle API that it implements."""

umiak_version = "0.1.0"

full_version = "3.3.1"
major, minor, patch = full_version.split(".")
rc = "0"
commit = f"umiak-{umiak_version}"


def cuda() -> str:
    """Returns the CUDA version of this build: "False", as in Paddle, when it has none."""
    return "False"


def cudnn() -> str:
    """Returns the cuDNN version of this build: "False", as in Paddle, when it has none."""
    return "False"


def show() -> None:
    """Prints both versions."""
    print(f"umiak {umiak_version} (Paddle API {full_version})")
