"""The cache of downloaded datasets, which is Paddle's. Assign to `DATA_HOME` to move it."""

import os
import tempfile

from umiak.utils.download import _fetch, _md5_of
from umiak.vision.datasets import _published

__all__ = ["DATA_HOME", "download", "md5file"]

DATA_HOME = _published.DATA_HOME


def md5file(fname: str | os.PathLike[str]) -> str:
    """Returns a file's MD5 sum in hexadecimal."""
    return _md5_of(fname)


def download(url: str, module_name: str, md5sum: str, save_name: str | None = None) -> str:
    """Returns the path of the URL's file in the cache, downloading it unless a good one is there.

    The file lies in the folder `module_name`, and is named `save_name` or as in the URL.
    """
    folder = os.path.join(DATA_HOME, module_name)
    if save_name is None:
        return _fetch(url, folder, md5sum)
    path = os.path.join(folder, save_name)
    if not os.path.isfile(path) or md5file(path) != md5sum.lower():
        os.makedirs(folder, exist_ok=True)
        with tempfile.TemporaryDirectory(".tmp", ".umiak-", folder) as drafts:
            os.replace(_fetch(url, drafts, md5sum), path)
    return path
