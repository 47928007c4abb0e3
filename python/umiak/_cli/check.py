"""`umiak check`: finds what a program asks of Paddle that umiak lacks, without running it."""

import ast
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from umiak._cli.sources import files_imported, files_under
from umiak._cli.uses import Finding, Reach, Reader

_WHEN = {
    Reach.IMPORT: "breaks the import",
    Reach.CALL: "if it is reached",
    Reach.EXPORT: "in an export",
    Reach.GUARDED: "guarded",
}
# Reading takes two frames for each level of an expression.
_FRAMES = 10_000


class _Survey:
    """The files that were read, and how surely the program imports each."""

    def __init__(self) -> None:
        self.readers: dict[str, Reader | None] = {}
        self.reach: dict[str, Reach] = {}
        self.failures: list[tuple[str, int, str]] = []
        self._names: dict[str, str] = {}

    def add_folder(self, folder: str) -> None:
        unread: list[OSError] = []
        for file in files_under(folder, unread):
            self.reach[self._read(file)] = Reach.IMPORT
        self.failures += [(x.filename, 0, f"cannot be read: {x.strerror}") for x in unread]

    def add_script(self, script: str) -> None:
        pending = [(script, Reach.IMPORT)]
        while pending:
            path, reach = pending.pop()
            file = self._read(path)
            if file in self.reach and self.reach[file] <= reach:
                continue
            self.reach[file] = reach
            for node, own in getattr(self.readers[file], "imports", ()):
                pending += [(x, max(reach, own)) for x in files_imported(node, file, script)]

    def _read(self, path: str) -> str:
        """Returns the name under which the file was first read."""
        file = self._names.setdefault(os.path.realpath(path), path)
        if file not in self.readers:
            self.readers[file] = None
            try:
                self.readers[file] = Reader(ast.parse(Path(file).read_bytes()))
            except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
                cause = getattr(error, "msg", None) or getattr(error, "strerror", None)
                line = getattr(error, "lineno", None) or 0
                self.failures.append((file, line, f"cannot be read: {cause or repr(error)}"))
        return file

    def findings(self) -> Iterator[tuple[str, Finding]]:
        readers = {file: reader for file, reader in self.readers.items() if reader}
        added = {name for reader in readers.values() for name in reader.added}
        exports = any(reader.exports for reader in readers.values())
        for file, reader in readers.items():
            for finding in reader.findings:
                if not _lies_in(finding.name, added) and (exports or finding.reach != Reach.EXPORT):
                    yield file, finding._replace(reach=max(finding.reach, self.reach[file]))


def _lies_in(name: str, names: set[str]) -> bool:
    return any(name.rsplit(".", parents)[0] in names for parents in range(name.count(".")))


def check(paths: Sequence[str], lists_guarded: bool = False) -> int:
    """Prints the findings, and returns 0 for none, 1 for some, and 2 if a path does not exist."""
    if absent := [path for path in paths if not os.path.exists(path)]:
        print(f"umiak check: {absent[0]} does not exist", file=sys.stderr)
        return 2
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
    survey = _Survey()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for path in paths:
            (survey.add_folder if os.path.isdir(path) else survey.add_script)(path)
    found = sorted(survey.findings(), key=lambda item: (item[1].reach, item))
    for failure in survey.failures:
        _report(*failure)
    for file, (reach, line, name, refusal) in found:
        if lists_guarded or reach != Reach.GUARDED:
            _report(file, line, f"{name}: {refusal or 'missing'} ({_WHEN[reach]})")
    print(_verdict(survey, [finding for _, finding in found]), file=sys.stderr)
    return int(bool(survey.failures) or any(x.reach != Reach.GUARDED for _, x in found))


def _verdict(survey: _Survey, findings: Iterable[Finding]) -> str:
    soonest = {finding.name: finding.reach for finding in sorted(findings, reverse=True)}
    imports, calls, exports, guarded = (list(soonest.values()).count(reach) for reach in Reach)
    if imports:
        verdict = "An import will fail."
    elif calls or exports:
        verdict = "No import lacks a name. `umiak run --report` shows which others a run reaches."
    else:
        verdict = "Nothing that was read is lacking."
    return (
        f"files: {len(survey.readers)}, unreadable: {len(survey.failures)}; "
        f"names lacking at import: {imports}, if reached: {calls}, in an export: {exports}, "
        f"guarded: {guarded}\n{verdict}"
    )


def _report(file: str, line: int, finding: str) -> None:
    shown = file if file.isprintable() else ascii(file)
    print(f"{shown}:{line}: {finding}")
