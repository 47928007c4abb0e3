"""The functions of `paddle` and members of `Tensor` that are Python, and load on first use.

Each table lists names by the module that defines them. Other public modules simply import theirs.
"""

# Both `paddle.f` and `Tensor.f`.
METHODS = {
    "_composed.diagonals": "trace",
    "_composed.matrices": "matrix_transpose",
    "_composed.products": "addmm_ baddbmm_ inner tensordot vander",
}
# Only `paddle.f`.
FUNCTIONS: dict[str, str] = {
    "_composed.products": "ger pdist vecdot",
    "_composed.windows": "bartlett_window blackman_window hamming_window hann_window kaiser_window",
}
# Only `Tensor.f`, which may be a property.
MEMBERS: dict[str, str] = {
    "_composed.covariance": "corrcoef cov",
    "_composed.matrices": "cholesky_inverse cond householder_product ormqr pca_lowrank svd_lowrank",
    "_composed.short_time": "istft",
}


def _homes(*tables: dict[str, str]) -> dict[str, str]:
    return {name: home for table in tables for home in table for name in table[home].split()}


def functions() -> dict[str, str]:
    """Returns the module of each function of `paddle`."""
    return _homes(METHODS, FUNCTIONS)


class _Unloaded:
    """Stands in a class until its first use, and then puts the member there."""

    __slots__ = ("home", "name", "owner")

    def __init__(self, owner: type, name: str, home: str) -> None:
        self.owner, self.name, self.home = owner, name, home

    def load(self) -> object:
        from importlib import import_module

        member = getattr(import_module(f"umiak.{self.home}"), self.name)
        setattr(self.owner, self.name, member)
        return member

    def __get__(self, instance: object, kind: type | None = None) -> object:
        return self.load().__get__(instance, kind)  # type: ignore[attr-defined]

    def __set__(self, instance: object, value: object) -> None:
        self.load()
        object.__setattr__(instance, self.name, value)


def add_members(tensor_class: type) -> None:
    """Gives `Tensor` its members from the tables."""
    for name, home in _homes(METHODS, MEMBERS).items():
        setattr(tensor_class, name, _Unloaded(tensor_class, name, home))
