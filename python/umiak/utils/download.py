"""Downloads into Paddle's cache folder. A file appears there only once it is whole and checked."""

import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from umiak._files import whole_file
from umiak.utils import _unpack

__all__ = ["get_path_from_url", "get_weights_path_from_url", "is_url"]

DATA_HOME = os.path.expanduser("~/.cache/paddle/dataset")
WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")

_PATIENCE_SECONDS = 60
_PAUSES_SECONDS = (1, 2, 4)  # One before each further try.
_PASSING_STATUSES = (408, 429, *range(500, 600))
_CHUNK_BYTES = 2**20
# Holds, under each cached file's name, the hash of the URL that the name belongs to.
_SOURCES = ".umiak-sources"


class _Interrupted(Exception):
    """A failure that another try may not meet."""


class _WrongSum(_Interrupted):
    """All arrived, and is not the file that was expected."""


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """Returns the path of a cached download; for a tar or zip archive, that of its contents."""
    return _unpack.contents_of(_fetch(url, WEIGHTS_HOME, md5sum))


def get_path_from_url(
    url: str,
    root_dir: str,
    md5sum: str | None = None,
    check_exist: bool = True,
    decompress: bool = True,
    method: str = "get",
) -> str:
    """Returns the path of a download in `root_dir`, or of an archive's contents, unpacked there.

    A good file that is already there serves, unless `check_exist` is off. Either `method` does the
    same.
    """
    if method not in ("get", "wget"):
        raise ValueError(f"download: method must be 'get' or 'wget', got {method!r}")
    path = _fetch(url, os.fspath(root_dir), md5sum, anew=not check_exist)
    return _decompress(path) if decompress else path


def is_url(path: str) -> bool:
    """Returns whether it is an http or https URL."""
    return path.startswith(("http://", "https://"))


def _get_unique_endpoints(trainer_endpoints: Iterable[str]) -> set[str]:
    """Returns the first `HOST:PORT` of each host: the ranks that are to download."""
    last_first = sorted(trainer_endpoints, reverse=True)
    return set({endpoint.rpartition(":")[0]: endpoint for endpoint in last_first}.values())


_decompress = _unpack.beside


def _fetch(url: str, folder: str, md5sum: str | None, anew: bool = False) -> str:
    """Returns the path of the URL's file in `folder`, downloading it unless a good one is there.

    The first URL to ask for a name gets it, as in Paddle's cache. Others get a hash before it.
    """
    parts, md5sum = urlsplit(url), md5sum and md5sum.lower()
    # A password or a signed query belongs in no log.
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    name = parts.path.rpartition("/")[2]
    if parts.scheme not in ("http", "https") or (name in ("", ".", "..") and not parts.query):
        raise ValueError(f"download: needs the http or https URL of a file, got {url!r}")
    # A query may choose the file, and be too long for a name.
    source = hashlib.sha256(((md5sum or url) if parts.query else shown).encode()).hexdigest()[:16]
    hashed, plain = os.path.join(folder, f"{source}-{name}"), os.path.join(folder, name)

    def is_good(path: str) -> bool:
        return not anew and os.path.isfile(path) and (md5sum is None or _md5_of(path) == md5sum)

    if is_good(hashed):
        return hashed
    if not parts.query and is_good(plain) and (_claim(plain, source) or md5sum):
        return plain
    print(f"Downloading {shown} to {folder}", file=sys.stderr)
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(".tmp", ".umiak-", folder) as drafts:
        draft = os.path.join(drafts, f"draft{os.path.splitext(name)[1]}")
        _download(url, shown, md5sum, draft)
        path = plain if not parts.query and _claim(plain, source) else hashed
        os.replace(draft, path)
    return path


def _claim(path: str, source: str) -> bool:
    """Returns whether a name in the cache is that URL's, which it becomes if it was nobody's."""
    folder, name = os.path.split(path)
    record = Path(folder, _SOURCES, name)
    with whole_file.locked(folder):
        if record.is_file():
            return record.read_bytes() == source.encode()
        with suppress(OSError):  # The cache may be read-only.
            whole_file.replace(str(record), lambda stream: stream.writelines([source.encode()]))
    return True


def _download(url: str, shown: str, md5sum: str | None, path: str) -> None:
    # A server that answers with `Content-Encoding: gzip` has either compressed the file, or only
    # labels one that is compressed. The name hints at which, and the sum decides.
    decodes = not path.endswith((".gz", ".tgz"))
    for pause in (*_PAUSES_SECONDS, None):
        try:
            return whole_file.replace(path, partial(_receive, url, shown, md5sum, decodes))
        except _Interrupted as error:
            if pause is None:
                raise RuntimeError(f"download: {shown} {error}") from None
            decodes ^= isinstance(error, _WrongSum)
            time.sleep(pause)


def _receive(url: str, shown: str, md5sum: str | None, decodes: bool, draft: IO[bytes]) -> None:
    import httpx

    from umiak.utils._proxies import ProxyRouter

    digest = hashlib.md5(usedforsecurity=False)
    try:
        with (
            httpx.Client(transport=ProxyRouter(), timeout=_PATIENCE_SECONDS) as client,
            client.stream(
                "GET", url, headers={"Accept-Encoding": "identity"}, follow_redirects=True
            ) as response,
        ):
            if (status := response.status_code) != 200:
                failure = f"failed: HTTP Error {status}: {response.reason_phrase}"
                if status in _PASSING_STATUSES:
                    raise _Interrupted(failure)
                raise RuntimeError(f"download: {shown} {failure}")
            for chunk in (response.iter_bytes if decodes else response.iter_raw)(_CHUNK_BYTES):
                digest.update(chunk)
                draft.write(chunk)
    except httpx.InvalidURL as error:
        raise ValueError(f"download: {shown} is no URL: {error}") from None
    except httpx.HTTPError as error:
        raise _Interrupted(f"failed: {error}") from None
    if md5sum is not None and digest.hexdigest() != md5sum:
        raise _WrongSum(f"has the MD5 sum {digest.hexdigest()}, not {md5sum}")


def _md5_of(path: str | os.PathLike[str]) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open(path, "rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()
