"""What the AST pass tells of its work."""

import ast
import sys

_FINAL_CODE = 100
# For each kind of message that is switched on, whether it also goes to standard output.
_wanted: dict[str, bool] = {}


def _choose(kind: str, is_on: bool, also_to_stdout: bool) -> None:
    _wanted.pop(kind, None)
    if is_on:
        _wanted[kind] = also_to_stdout


def set_verbosity(level: int = 0, also_to_stdout: bool = False) -> None:
    """Above 0, names on standard error each function that is rewritten for a program."""
    _choose("name", level > 0, also_to_stdout)


def set_code_level(level: int = _FINAL_CODE, also_to_stdout: bool = False) -> None:
    """Above 0, shows on standard error each function as it is rewritten, which takes one pass."""
    _choose("code", level > 0, also_to_stdout)


def report(name: str, rewritten: ast.AST) -> None:
    """Tells of a function, if that was asked for."""
    for kind, also_to_stdout in _wanted.items():
        ast.fix_missing_locations(rewritten)
        text = f"Rewrote {name}" if kind == "name" else f"# {name}\n{ast.unparse(rewritten)}"
        for stream in [sys.stderr, sys.stdout][: 1 + also_to_stdout]:
            print(text, file=stream)
