"""Questions about NVIDIA GPUs. This build has no CUDA backend, and answers accordingly."""


def device_count() -> int:
    """Returns the number of GPUs that umiak can use."""
    return 0
