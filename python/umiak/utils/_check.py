"""A test of the installation."""

from concurrent.futures import ThreadPoolExecutor

from umiak._core import ops


def _gradient(device: str) -> object:
    x = ops.to_tensor([[1.0, 2.0], [3.0, 4.0]], "float32", device, stop_gradient=False)
    (x @ x).sum().backward()
    return None if x.grad is None else x.grad.tolist()


def run_check() -> None:
    """Computes a gradient on the CPU and on the default device, and raises if one is wrong."""
    devices = sorted({"cpu", ops.get_device()})
    # A new thread is eager and records gradients, whatever this one does.
    with ThreadPoolExecutor(1) as thread:
        for device, found in zip(devices, thread.map(_gradient, devices), strict=True):
            if found != [[7, 11], [9, 13]]:
                raise RuntimeError(f"run_check: a gradient on {device} is wrong: {found}")
            print(f"umiak works on {device}.")
