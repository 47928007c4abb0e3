"""Downloads into Paddle's cache folder. A file appears there only once it is whole and checked."""

import hashlib
import os
import shutil
import sys
import tarfile
import tempfile
import zipfile
from http.client import HTTPException
from ssl import SSLError
from typing import IO
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from umiak import _whole_file

__all__ = ["get_weights_path_from_url"]

WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")

_PATIENCE_SECONDS = 60
_CHUNK_BYTES = 2**20


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """Returns the path of a cached download; for a tar or zip archive, that of its contents."""
    path = _fetch(url, WEIGHTS_HOME, md5sum)
    if not path.endswith((".tar", ".tar.gz", ".tgz", ".zip")):
        return path
    try:
        return _unpack(path)
    except (shutil.ReadError, tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise ValueError(f"download: {path} cannot be unpacked: {error}") from error


def _fetch(url: str, folder: str, md5sum: str | None) -> str:
    """Returns the path of the URL's file in `folder`, downloading it unless a good one is there."""
    name = url.rpartition("/")[2]
    if not url.startswith(("http://", "https://")) or name in ("", ".", ".."):
        raise ValueError(f"download: needs the http or https URL of a file, got {url!r}")
    path = os.path.join(folder, name)
    if os.path.isfile(path):
        with open(path, "rb") as cached:
            if md5sum is None or _copy(cached, None) == md5sum.lower():
                return path
    print(f"Downloading {url} to {path}", file=sys.stderr)
    _whole_file.replace(path, lambda draft: _receive(url, md5sum, draft))
    return path


def _receive(url: str, md5sum: str | None, draft: IO[bytes]) -> None:
    try:
        with urlopen(url, timeout=_PATIENCE_SECONDS) as response:
            digest = _copy(response, draft)
            missing = response.length
    except (URLError, HTTPException, SSLError, ConnectionError, TimeoutError) as error:
        if isinstance(error, HTTPError):
            error.close()
        raise RuntimeError(f"download: {url} failed: {error}") from None
    if missing:
        raise RuntimeError(f"download: {url} ended {missing} bytes early")
    if md5sum is not None and digest != md5sum.lower():
        raise RuntimeError(f"download: {url} has the MD5 sum {digest}, not {md5sum}")


def _copy(source: IO[bytes], target: IO[bytes] | None) -> str:
    """Returns the MD5 sum of what it read."""
    digest = hashlib.md5(usedforsecurity=False)
    while chunk := source.read(_CHUNK_BYTES):
        digest.update(chunk)
        if target is not None:
            target.write(chunk)
    return digest.hexdigest()


def _unpack(archive: str) -> str:
    """Returns the archive's only entry, or a folder of its entries, unpacked beside it."""
    # The archive's time names the folder, so a new download never meets old contents.
    home = f"{archive}.{os.stat(archive).st_mtime_ns:x}"
    if not os.path.isdir(home):
        with tempfile.TemporaryDirectory(".tmp", ".umiak-", os.path.dirname(archive)) as drafts:
            draft = os.path.join(drafts, "contents")
            os.mkdir(draft)
            if archive.endswith(".zip"):
                shutil.unpack_archive(archive, draft)
            else:
                shutil.unpack_archive(archive, draft, filter="data")
            try:
                os.rename(draft, home)
            except OSError:
                if not os.path.isdir(home):  # Otherwise another process was first.
                    raise
    entries = os.listdir(home)
    return os.path.join(home, entries[0]) if len(entries) == 1 else home
