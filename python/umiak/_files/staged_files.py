"""What a killed save of umiak 0.1 left behind, as NAME.staged. `left_staged` recognises it."""

import os
from collections.abc import Iterable
from pathlib import Path

from umiak import _core

# While it was staged, it committed the binary files of its folder.
_MARKER = ".umiak-commit"
# The files that changed together. The last committed the others, so it must move last.
_GROUPS = ((".pdopt", ".pdparams"), (".pdmodel", ".pdiparams", ".json"))


def moves(folder: str, names: Iterable[str]) -> list[tuple[str, str | None]]:
    """Returns the steps that end the saves which those files were part of, in a safe order: each
    staged file with its target, or with None if it is to be removed."""
    marker, files = os.path.join(folder, _MARKER), []
    if os.path.exists(f"{marker}.staged"):
        # A variable's name may hold slashes.
        found = (path.relative_to(folder) for path in Path(folder).rglob("[!.]*.staged"))
        files += [str(path).removesuffix(".staged") for path in found]
    for stem, suffix in map(os.path.splitext, names):
        files += [stem + suffix]
        files += [stem + other for group in _GROUPS if suffix in group for other in group]
    steps: list[tuple[str, str | None]] = []
    for name in sorted(set(files), key=lambda x: x.endswith(tuple(g[-1] for g in _GROUPS))):
        if change := _core.left_staged(os.fsencode(folder), os.fsencode(name)):
            _, staged, is_due = change
            steps.append((staged, os.path.realpath(os.path.join(folder, name)) if is_due else None))
    return steps + [(x, None) for x in (f"{marker}.staged", marker) if os.path.exists(x)]
