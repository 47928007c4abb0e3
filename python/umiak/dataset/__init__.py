"""The datasets of Paddle 1.x, as readers. Each module loads on first use."""

from importlib import import_module
from types import ModuleType

__all__ = [
    "cifar",
    "common",
    "conll05",
    "flowers",
    "imdb",
    "imikolov",
    "mnist",
    "movielens",
    "uci_housing",
    "wmt16",
]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"umiak does not implement paddle.dataset.{name}")
    return import_module(f"umiak.dataset.{name}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
