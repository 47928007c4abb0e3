"""`umiak alias` and `umiak unalias`: a distribution that stands in for Paddle's.

It is recorded as pip records its own, so installers see the requirement met, and can remove it.
"""

import importlib.util
import re
import shutil
import sys
import sysconfig
import tempfile
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

from umiak import version
from umiak._alias.importer import SHIM_FOLDER

_NAMES = "paddlepaddle", "paddlepaddle-gpu"
# A local version, which a requirement such as `==3.3.1` passes over.
_MARK = "+umiak"
_MODULE = '''\
"""Puts umiak in its own place. `umiak alias` wrote this file, and `umiak unalias` removes it."""

import sys

import umiak

del sys.modules[__name__]
umiak.install_as_paddle(in_children=False)
'''
_METADATA = """\
Metadata-Version: 2.1
Name: {name}
Version: {version}
Summary: Not PaddlePaddle: makes `import paddle` mean umiak. `umiak unalias` removes it.
Requires-Dist: umiak
"""


def alias(requirement: str = _NAMES[0]) -> int:
    """Installs the stand-in, in place of an earlier one, and returns the exit status."""
    name, has_number, number = requirement.partition("==")
    number = number if has_number else version.full_version
    if name not in _NAMES or not re.fullmatch(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?", number):
        names = " or ".join(_NAMES)
        return _refuse("alias", f"needs {names}, perhaps with ==VERSION, got {requirement!r}")
    if obstacle := _other_paddle():
        return _refuse("alias", f"{obstacle}, or leave it and use `umiak run`")
    try:
        _install(name, number + _MARK)
    except OSError as error:
        return _refuse("alias", f"cannot write to {_site()}: {error.strerror}")
    print(f"In {sys.prefix}, `import paddle` means umiak, and pip sees {name} {number}{_MARK}.")
    return 0


def unalias() -> int:
    """Removes the stand-in, and returns the exit status."""
    records = _records()
    try:
        if _is_own(module := _site() / "paddle.py"):
            Path(importlib.util.cache_from_source(str(module))).unlink(missing_ok=True)
            module.unlink()
        for record in records:
            shutil.rmtree(record)
    except OSError as error:
        return _refuse("unalias", f"cannot remove {error.filename}: {error.strerror}")
    print(f"{'Removed the' if records else 'There is no'} alias in {sys.prefix}.")
    return 0


def _other_paddle() -> str | None:
    """Returns what else is called `paddle` in this environment, and how to be rid of it."""
    names = {*_NAMES, *metadata.packages_distributions().get("paddle", ())}
    for found in (x for name in sorted(names) for x in metadata.distributions(name=name)):
        if not found.version.endswith(_MARK):
            return f"{found.name} {found.version} is installed; `pip uninstall {found.name}` first"
    spec = PathFinder.find_spec("paddle", [x for x in sys.path[1:] if x != SHIM_FOLDER])
    # A folder without an `__init__.py`, as an uninstall may leave, has no origin and hides nothing.
    if spec and spec.origin and not _is_own(Path(spec.origin)):
        return f"{spec.origin} is another `paddle`; remove it first"
    return None


def _install(name: str, number: str) -> None:
    record, earlier = f"{name.replace('-', '_')}-{number}.dist-info", _records()
    files = {
        "paddle.py": _MODULE,
        f"{record}/METADATA": _METADATA.format(name=name, version=number),
        f"{record}/INSTALLER": "umiak\n",
        f"{record}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{record}/top_level.txt": "paddle\n",
    }
    files[f"{record}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{record}/RECORD"))
    with tempfile.TemporaryDirectory(".tmp", ".umiak-", _site()) as drafts:
        Path(drafts, record).mkdir()
        for path, text in files.items():
            Path(drafts, path).write_text(text, "utf-8")
        for old in earlier:
            shutil.rmtree(old)
        for entry in "paddle.py", record:
            Path(drafts, entry).rename(_site() / entry)


def _site() -> Path:
    return Path(sysconfig.get_path("purelib"))


def _records() -> list[Path]:
    return list(_site().glob(f"paddlepaddle*{_MARK}.dist-info"))


def _is_own(module: Path) -> bool:
    return module.is_file() and b"`umiak alias` wrote this file" in module.read_bytes()


def _refuse(command: str, cause: str) -> int:
    print(f"umiak {command}: {cause}", file=sys.stderr)
    return 1
