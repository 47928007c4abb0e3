"""Downloads into Paddle's cache folder. A file appears there only once it is whole and checked."""

import hashlib
import os
import ssl
import sys
import time
from typing import IO
from urllib.parse import urlsplit

from umiak import _whole_file
from umiak.utils import _unpack

__all__ = ["get_weights_path_from_url"]

WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")

_PATIENCE_SECONDS = 60
_PAUSES_SECONDS = (1, 2, 4)  # One before each further try.
_PASSING_STATUSES = (408, 429, *range(500, 600))
_CHUNK_BYTES = 2**20


class _Interrupted(Exception):
    """A failure that another try may not meet."""


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """Returns the path of a cached download; for a tar or zip archive, that of its contents."""
    return _unpack.contents_of(_fetch(url, WEIGHTS_HOME, md5sum))


def _fetch(url: str, folder: str, md5sum: str | None) -> str:
    """Returns the path of the URL's file in `folder`, downloading it unless a good one is there."""
    parts, md5sum = urlsplit(url), md5sum and md5sum.lower()
    # A password or a signed query belongs in no log.
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    name = parts.path.rpartition("/")[2]
    if parts.query:  # It may choose the file, and be too long for a name.
        name = f"{hashlib.sha256((md5sum or url).encode()).hexdigest()[:16]}-{name}"
    if parts.scheme not in ("http", "https") or name in ("", ".", ".."):
        raise ValueError(f"download: needs the http or https URL of a file, got {url!r}")
    path = os.path.join(folder, name)
    if os.path.isfile(path) and (md5sum is None or _md5_of(path) == md5sum):
        return path
    print(f"Downloading {shown} to {path}", file=sys.stderr)
    pauses = list(_PAUSES_SECONDS)
    while True:
        try:
            _whole_file.replace(path, lambda draft: _receive(url, shown, md5sum, draft))
            return path
        except _Interrupted as error:
            if not pauses:
                raise RuntimeError(f"download: {shown} {error}") from None
            time.sleep(pauses.pop(0))


def _receive(url: str, shown: str, md5sum: str | None, draft: IO[bytes]) -> None:
    import httpx

    digest = hashlib.md5(usedforsecurity=False)
    try:
        with httpx.stream(
            "GET",
            url,
            headers={"Accept-Encoding": "identity"},
            follow_redirects=True,
            timeout=_PATIENCE_SECONDS,
            verify=ssl.create_default_context(),  # The system's authorities.
        ) as response:
            if (status := response.status_code) != 200:
                failure = f"failed: HTTP Error {status}: {response.reason_phrase}"
                if status in _PASSING_STATUSES:
                    raise _Interrupted(failure)
                raise RuntimeError(f"download: {shown} {failure}")
            for chunk in response.iter_bytes(_CHUNK_BYTES):
                digest.update(chunk)
                draft.write(chunk)
    except httpx.InvalidURL as error:
        raise ValueError(f"download: {shown} is no URL: {error}") from None
    except httpx.HTTPError as error:
        raise _Interrupted(f"failed: {error}") from None
    if md5sum is not None and digest.hexdigest() != md5sum:
        raise _Interrupted(f"has the MD5 sum {digest.hexdigest()}, not {md5sum}")


def _md5_of(path: str | os.PathLike[str]) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open(path, "rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()
