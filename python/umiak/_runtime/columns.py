"""Tables as text."""

from collections.abc import Iterable, Sequence


def aligned(rows: Iterable[Sequence[object]], left: int = 1) -> list[str]:
    """Returns a line for each row. The first `left` columns are flush left, the others right."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    forms = [f"{'<' if place < left else '>'}{width}" for place, width in enumerate(widths)]
    return ["  ".join(map(format, row, forms)).rstrip() for row in cells]
