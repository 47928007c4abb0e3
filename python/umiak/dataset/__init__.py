"""The datasets of Paddle 1.x, as readers. Each module loads on first use."""

from umiak import _paths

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


_paths.serve(globals())


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
