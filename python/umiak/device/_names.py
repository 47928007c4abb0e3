"""Devices as PyTorch names them."""

from typing import Any

from umiak._core import Place


class Device(str):
    """A place under PyTorch's name for it, such as 'cpu' or 'cuda:0'. A number names a GPU."""

    def __new__(cls, type: Any = "cpu", index: int | None = None) -> "Device":
        if isinstance(type, Place):
            type = type.gpu_device_id() if type.is_gpu_place() else "cpu"
        name = f"cuda:{type}" if isinstance(type, int) else str(type).lower()
        name += "" if index is None else f":{index}"
        kind, colon, number = name.partition(":")
        if kind not in ("cpu", "cuda", "gpu") or (colon and not number.isdecimal()):
            raise ValueError(f"Device: needs a name such as 'cpu' or 'cuda:0', got {name!r}")
        return super().__new__(cls, "cpu" if kind == "cpu" else name)

    @property
    def type(self) -> str:
        """The name without the number."""
        return self.partition(":")[0]

    @property
    def index(self) -> int | None:  # type: ignore[override]
        """The number, if it has one."""
        return int(self.partition(":")[2]) if ":" in self else None
