"""Unpacks an archive from anywhere, so that nothing is written or linked outside its folder."""

import gzip
import lzma
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator

_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
# A loader takes these whole, though some of them are archives.
_WEIGHTS = (".pdparams", ".pdiparams", ".pdopt", ".pdmodel", ".npz", ".pt", ".pth")
_DAMAGE = (
    *(EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, tarfile.TarError, zipfile.BadZipFile),
    # Entries that clash, and a hard link to none.
    *(FileExistsError, IsADirectoryError, NotADirectoryError, KeyError),
)


def contents_of(path: str) -> str:
    """Returns an archive's only entry, or a folder of its entries, unpacked beside it. Returns the
    path of weights, and of any other file unless its name promises an archive."""
    if path.endswith(_WEIGHTS):
        return path
    # The archive's time names the folder, so a new download never meets old contents.
    home = f"{path}.{os.stat(path).st_mtime_ns:x}"
    if not os.path.isdir(home):
        try:
            if not (_is_zip(path) or _is_tar(path) or path.endswith(_SUFFIXES)):
                return path
            _unpack(path, home)
        except _DAMAGE as error:
            raise ValueError(f"download: {path} cannot be unpacked: {error}") from error
    entries = os.listdir(home)
    return os.path.join(home, entries[0]) if len(entries) == 1 else home


def beside(path: str) -> str:
    """Does as `contents_of`, but under the name that toolkits expect beside the archive.

    That is its only entry's name, or else its own without the suffix. It is a link to the contents.
    A file or folder that already has the name is left alone.
    """
    contents = contents_of(path)
    if contents == path:
        return path
    folder, archive = os.path.split(path)
    is_only_entry = os.path.normpath(os.path.dirname(contents)) != os.path.normpath(folder)
    name = os.path.basename(contents) if is_only_entry else os.path.splitext(archive)[0]
    link = os.path.join(folder, name)
    if os.path.lexists(link) and not os.path.islink(link):
        return contents
    with tempfile.TemporaryDirectory(".tmp", ".umiak-", folder or None) as drafts:
        os.symlink(os.path.relpath(contents, folder or None), draft := os.path.join(drafts, "link"))
        os.replace(draft, link)
    return link


def tar_members(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    """Yields an archive's members, and raises unless its end follows them.

    `tarfile` takes a header that is cut off or garbled for the end.
    """
    yield from archive
    stream = archive.fileobj
    stream.seek(archive.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError(f"it is cut off or damaged at byte {archive.offset}")
    # A compressed stream checks its sum at its own end.
    while stream.read(tarfile.RECORDSIZE):
        pass


def _is_zip(path: str) -> bool:
    """`is_zipfile` alone looks only for four bytes near the end, which weights may hold."""
    with open(path, "rb") as stream:
        return stream.read(2) == b"PK" and zipfile.is_zipfile(stream)


def _is_tar(path: str) -> bool:
    """`is_tarfile` takes any file that begins with zeros for an empty archive."""
    try:
        with tarfile.open(path) as archive:
            return archive.next() is not None
    except tarfile.ReadError:
        return False


def _unpack(path: str, home: str) -> None:
    with tempfile.TemporaryDirectory(".tmp", ".umiak-", os.path.dirname(path)) as drafts:
        draft = os.path.join(os.path.realpath(drafts), "contents")
        os.mkdir(draft)
        if _is_zip(path):
            with zipfile.ZipFile(path) as zipped:
                zipped.extractall(draft)  # It makes no links, and drops ".." and a leading "/".
        else:
            with tarfile.open(path) as archive:
                _extract(archive, draft)
        try:
            os.rename(draft, home)
        except OSError:
            if not os.path.isdir(home):  # Otherwise another process was first.
                raise


def _extract(archive: tarfile.TarFile, folder: str) -> None:
    """`extractall` has no filter before Python 3.10.12 and 3.11.4, and in many later releases one
    that a chain of links gets past. Here links are made last, so nothing is written through one."""
    links = []
    for member in tar_members(archive):
        target = os.path.join(folder, _inside(member.name.lstrip("/"), member))
        os.makedirs(target if member.isdir() else os.path.dirname(target), exist_ok=True)
        if member.issym():
            # Without ".." after a name, a link's text shows where it leads, whatever it passes.
            text = os.path.normpath(member.linkname)
            _inside(os.path.join(os.path.relpath(os.path.dirname(target), folder), text), member)
            links.append((text, target))
        elif (member.isfile() or member.islnk()) and (source := archive.extractfile(member)):
            with source, open(target, "wb") as stream:
                shutil.copyfileobj(source, stream)
            os.chmod(target, member.mode & 0o755 | 0o600)
        elif not member.isdir():
            raise tarfile.ExtractError(f"{member.name!r} is neither a file nor a folder")
    for text, target in links:
        os.symlink(text, target)


def _inside(path: str, member: tarfile.TarInfo) -> str:
    path = os.path.normpath(path)
    if path.split("/")[0] in ("", ".."):
        raise tarfile.ExtractError(f"{member.name!r} leads outside the archive")
    return path
