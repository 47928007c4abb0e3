"""The rules by which an id enters the table of a `sparse_embedding`."""

from dataclasses import dataclass
from typing import Any


class EntryAttr:
    """The base of the rules."""

    def _settings(self) -> dict[str, Any]:
        """Returns the keywords of `HashEmbedding` that have its effect."""
        return {}

    def _variables(self) -> tuple[str, ...]:
        """Returns the names of those that hold each sample's shows and clicks, if there are any."""
        return ()


@dataclass(frozen=True)
class CountFilterEntry(EntryAttr):
    """An id gets a row once training has seen it so many times."""

    count_filter: int

    def __post_init__(self) -> None:
        if not isinstance(self.count_filter, int) or self.count_filter < 0:
            raise ValueError(f"CountFilterEntry: needs a count from 0, got {self.count_filter!r}")

    def _settings(self) -> dict[str, Any]:
        return {"admit_after": max(self.count_filter, 1)}


@dataclass(frozen=True)
class ProbabilityEntry(EntryAttr):
    """An id gets a row with this chance, in each step that sees it."""

    probability: float

    def __post_init__(self) -> None:
        if not isinstance(self.probability, float) or not 0 < self.probability < 1:
            raise ValueError(f"ProbabilityEntry: needs a float in (0, 1), got {self.probability!r}")

    def _settings(self) -> dict[str, Any]:
        return {"admit_probability": self.probability}


@dataclass(frozen=True)
class ShowClickEntry(EntryAttr):
    """Every id gets a row. The variables give each sample's shows and clicks to an accessor."""

    show_name: str
    click_name: str

    def __post_init__(self) -> None:
        if not isinstance(self.show_name, str) or not isinstance(self.click_name, str):
            raise ValueError("ShowClickEntry: needs the names of two variables")

    def _variables(self) -> tuple[str, ...]:
        return self.show_name, self.click_name
