"""Models that a repository offers through its `hubconf.py`. To read that file is to run it."""

import builtins
import hashlib
import os
import re
import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote

from umiak._pickles import serialization
from umiak.device import device_guard
from umiak.utils import _unpack, download

__all__ = ["help", "list", "load", "load_state_dict_from_url"]

HUB_DIR = os.path.expanduser("~/.cache/paddle/hub")
# For each source, the archive of a branch, and the default branch.
_ARCHIVES = {
    "github": ("https://github.com/{}/archive/{}.zip", "main"),
    "gitee": ("https://gitee.com/{}/repository/archive/{}.zip", "master"),
}


def _folder(repo: str, source: str, force_reload: bool) -> str:
    if source == "local":
        return os.path.abspath(repo)
    if source not in _ARCHIVES:
        raise ValueError(f"hub: source must be github, gitee or local, got {source!r}")
    if not (named := re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)(?::(.+))?", repo)):
        raise ValueError(f"hub: needs owner/name or owner/name:branch, got {repo!r}")
    pattern, branch = _ARCHIVES[source]
    url = pattern.format(named[1], quote(named[2] or branch))
    cache = os.path.join(HUB_DIR, source, named[1])
    return _unpack.contents_of(download._fetch(url, cache, None, anew=force_reload))


@contextmanager
def _entries(repo: str, source: str, force_reload: bool) -> Iterator[dict[str, Any]]:
    """Gives the callables of `hubconf.py`, which can import its neighbours inside the block."""
    folder = _folder(repo, source, force_reload)
    sys.path.insert(0, folder)
    try:
        names = runpy.run_path(os.path.join(folder, "hubconf.py"), run_name="hubconf")
        if missing := [name for name in names.get("dependencies", ()) if not find_spec(name)]:
            raise RuntimeError(f"hub: {repo} needs {', '.join(missing)}")
        yield {name: value for name, value in names.items() if callable(value)}
    finally:
        sys.path.remove(folder)


def _entry(entries: dict[str, Callable[..., Any]], model: str) -> Callable[..., Any]:
    if model not in entries:
        raise RuntimeError(f"hub: hubconf.py has no callable {model!r}")
    return entries[model]


def list(repo_dir: str, source: str = "github", force_reload: bool = False) -> builtins.list[str]:
    """Returns the names of the models of "owner/name[:branch]", or of a "local" folder."""
    with _entries(repo_dir, source, force_reload) as entries:
        return sorted(name for name in entries if not name.startswith("_"))


def help(
    repo_dir: str, model: str, source: str = "github", force_reload: bool = False
) -> str | None:
    """Returns a model's docstring."""
    with _entries(repo_dir, source, force_reload) as entries:
        return _entry(entries, model).__doc__


def load(
    repo_dir: str, model: str, source: str = "github", force_reload: bool = False, **kwargs: Any
) -> Any:
    """Returns a model, made with those keywords."""
    with _entries(repo_dir, source, force_reload) as entries:
        return _entry(entries, model)(**kwargs)


def load_state_dict_from_url(
    url: str,
    model_dir: str | None = None,
    check_hash: bool = False,
    file_name: str | None = None,
    map_location: Any = None,
) -> Any:
    """Returns `paddle.load` of a cached download, on a device or for "numpy" as arrays.

    With `check_hash`, the file's name ends in "-" and the start of its SHA-256 sum.
    """
    folder = os.fspath(model_dir or os.path.join(HUB_DIR, "checkpoints"))
    if not (file_name and os.path.isfile(path := os.path.join(folder, file_name))):
        path = download._fetch(url, folder, None)
        if file_name:
            os.replace(path, path := os.path.join(folder, file_name))
    if check_hash:
        stated = re.search(r"-([a-f0-9]{8,})\.", os.path.basename(path))
        with open(path, "rb") as stream:
            digest = hashlib.sha256(stream.read()).hexdigest()
        if not (stated and digest.startswith(stated[1])):
            raise RuntimeError(f"hub: the name {path} does not hold its SHA-256 sum {digest}")
    as_arrays = map_location in ("np", "numpy")
    with device_guard(None if as_arrays else map_location):
        return serialization.load(_unpack.contents_of(path), return_numpy=as_arrays)
