"""Files that change whole or not at all, whenever the process dies or the disk fills.

One file is written as a draft and renamed. Several change together in these steps:

1. Each is written as a draft beside its target, under a name that no other save uses.
2. The saver makes a claim: an empty folder of its own in the folder `.umiak-saving`. It finishes
   each other claim that has a journal, and removes each that has none.
3. Once its claim is the only one, it moves a journal into it, which commits the save. That fails if
   another saver has removed the claim, and then it starts again.
4. It, or after its death the next saver, moves the drafts into place and removes the claim.

A reader takes the drafts that a journal lists, and afterwards checks that nothing has changed; see
`formats/saved_files.h`. So none of this needs locks. They only save both sides from trying again.

A draft replaces only the contents that the journal has the checksum of. So it never follows a
later file, also in a copy of the folder, where times and inodes tell nothing.
"""

import errno
import fcntl
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, TypeAlias, TypeVar

from umiak import _core
from umiak._files import staged_files

Writer: TypeAlias = Callable[[BinaryIO], None]
T = TypeVar("T")

_CLAIMS = ".umiak-saving"
_JOURNAL = "journal"

# The descriptor of each lock that is held or waited for, by thread and folder.
_locks: dict[tuple[int, str], int] = {}


@contextmanager
def locked(folder: str | os.PathLike[str], *, shared: bool = False) -> Iterator[None]:
    """Keeps other threads and processes out of a folder: all of them, or if `shared` all but
    other sharers.

    The lock is on the folder itself, so it needs no right to write and ends with its process. The
    block runs unlocked if the folder is missing or its file system has no locks. Within a thread's
    own block for the same folder, the outer lock stands.
    """
    key = threading.get_ident(), os.path.realpath(folder)
    if key in _locks:
        yield
        return
    try:
        with suppress(OSError):
            _locks[key] = os.open(key[1], os.O_RDONLY | os.O_DIRECTORY)
            fcntl.flock(_locks[key], fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield
    finally:
        if key in _locks:
            os.close(_locks.pop(key))


def _forget_locks() -> None:
    """A forked child's copy of a descriptor would keep the lock after its parent has let go."""
    while _locks:
        os.close(_locks.popitem()[1])


os.register_at_fork(after_in_child=_forget_locks)


# Reading


class Saved:
    """Files as the last save that committed left them."""

    def __init__(self, attempt: int = 0) -> None:
        self.handle = _core.SavedFiles(attempt)

    def locate(self, folder: str | os.PathLike[str], name: str) -> str | None:
        """Returns where the contents of a folder's file lie, or None if there is no such file."""
        found = self.handle.locate(os.fsencode(folder), os.fsencode(name))
        return None if found is None else str(found)

    def has(self, path: str) -> bool:
        """Returns whether there is such a file."""
        return self.locate(*os.path.split(path)) is not None

    def names(self, folder: str | os.PathLike[str]) -> list[str]:
        """Returns the names of what a folder holds. Only `locate` tells which are files."""
        return list(self.handle.names(os.fsencode(folder)))

    def read(self, folder: str | os.PathLike[str], name: str, size: int = -1) -> bytes:
        """Returns a file's bytes, or the first so many."""
        path = os.path.join(folder, name)
        if (contents := self.locate(folder, name)) is None:
            code = errno.EISDIR if os.path.isdir(path) else errno.ENOENT
            raise OSError(code, os.strerror(code), path)
        with open(contents, "rb") as stream:
            return stream.read(size)


def read_together(read: Callable[[Saved], T]) -> T:
    """Calls `read` until no save has changed the files under it, and returns its result."""
    for attempt in range(_core.SavedFiles.most_attempts):
        saved = Saved(attempt)
        try:
            result = read(saved)
        except Exception:  # Files of two saves may fail to fit in any way.
            if saved.handle.are_unchanged():
                raise
        else:
            if saved.handle.are_unchanged():
                return result
        finally:
            saved.handle.release()
    raise OSError(errno.EBUSY, "the files are saved anew faster than they can be read")


@contextmanager
def opened_together(paths: Sequence[str]) -> Iterator[list[BinaryIO | None]]:
    """Opens files of one save, which later saves then leave alone. A missing one is None."""
    with ExitStack() as stack:

        def open_all(saved: Saved) -> list[BinaryIO | None]:
            stack.close()
            found = [saved.locate(*os.path.split(path)) for path in paths]
            return [None if x is None else stack.enter_context(open(x, "rb")) for x in found]

        yield read_together(open_all)


# Writing


def replace(path: str, write: Writer) -> None:
    """Makes what `write` writes the contents of `path`, or of the file that it links to."""
    if os.path.exists(path) and not os.path.isfile(path):
        # Renaming over a device or a pipe would destroy it.
        with open(path, "wb") as stream:
            write(stream)
        return
    target = os.path.realpath(path)
    draft = _beside(target, f".umiak-{_unique()}.tmp")
    try:
        _write(draft, write, like=target)
        # What a killed save left for this file must not follow this one.
        for folder, name in {os.path.split(path), os.path.split(target)}:
            _finish_staged(folder, [name])
            for claim in _claims(folder):
                if any(due and file == name for file, _, due in _journal(folder, claim)):
                    _finish(folder, claim)
        with _naming(target):
            os.replace(draft, target)
        _sync(os.path.dirname(target))
    finally:
        _remove(draft)


def create(path: str, write: Writer) -> None:
    """Writes a new file in place, and syncs it. Nothing may lead a reader there before that."""
    _write(path, write, like=path)
    _sync(os.path.dirname(path))


def replace_together(
    folder: str | os.PathLike[str],
    writers: Mapping[str, Writer],
    stale: Callable[[Saved], Iterable[str]] = lambda saved: (),
) -> None:
    """Replaces files of a folder as one change, for readers that use `read_together`.

    `stale` is called when no other save can come between. It returns the names of the files to
    remove with this change unless they are written, or raises to prevent it.
    """
    folder = os.fspath(folder) or "."
    targets = {name: os.path.realpath(os.path.join(folder, name)) for name in writers}
    for target in targets.values():
        if os.path.exists(target) and not os.path.isfile(target):
            code = errno.EISDIR if os.path.isdir(target) else errno.EINVAL
            raise OSError(code, "only a plain file can be replaced", target)
    os.makedirs(folder, exist_ok=True)
    drafts = {name: _beside(x, f".umiak-{_unique()}.draft") for name, x in targets.items()}
    claim = _unique()
    try:
        for name, write in writers.items():
            _write(drafts[name], write, like=targets[name])
        for parent in set(map(os.path.dirname, drafts.values())):
            _sync(parent)
        with locked(folder):
            for attempt in range(_core.SavedFiles.most_attempts):
                if _commit(folder, claim, drafts, stale):
                    return _finish(folder, claim)
                _finish(folder, claim)
                claim = _unique()
                time.sleep(min(attempt, 20) * os.urandom(1)[0] / 255_000)
        raise OSError(errno.EBUSY, "other saves keep this one out", os.path.join(folder, _CLAIMS))
    except BaseException:
        # If this fails too, the save has committed, and its drafts must stay.
        _finish(folder, claim)
        for draft in drafts.values():
            _remove(draft)
        raise


def _commit(
    folder: str, claim: str, drafts: Mapping[str, str], stale: Callable[[Saved], Iterable[str]]
) -> bool:
    """Returns False if another saver was in the way."""
    claims = os.path.join(folder, _CLAIMS)
    own = os.path.join(claims, claim)
    try:
        for made in claims, own:
            with suppress(FileExistsError):
                os.mkdir(made)
            with suppress(OSError):
                shutil.copymode(folder, made)  # Whoever may save here may finish it.
    except FileNotFoundError:
        return False
    for other in set(_claims(folder)) - {claim}:
        _finish(folder, other)
    if _claims(folder) != [claim]:
        return False
    removed = set(read_together(lambda saved: list(stale(saved)))) - drafts.keys()
    names, fields = [*drafts, *sorted(removed)], []
    _finish_staged(folder, names)
    for name in names:
        stamp = _core.stamp_of(os.fsencode(os.path.join(folder, name)))
        fields += [name, os.path.basename(drafts.get(name, "")), stamp]
    journal = os.path.join(folder, f".umiak-{claim}.tmp")
    lines = [os.fsencode(field) + b"\0" for field in fields]
    try:
        _write(journal, lambda stream: stream.writelines(lines), like=os.path.join(own, _JOURNAL))
        os.replace(journal, os.path.join(own, _JOURNAL))
    except FileNotFoundError:
        return False
    finally:
        _remove(journal)
    for parent in own, claims, folder:
        _sync(parent)
    return True


def _finish(folder: str, claim: str) -> None:
    """Makes the changes in a claim's journal, if it has one, and removes the claim.

    Several savers may do this at once, and one may be late. So each step names a draft or the
    claim, and fails harmlessly once those are gone.
    """
    own = os.path.join(folder, _CLAIMS, claim)
    if os.path.exists(os.path.join(own, _JOURNAL)):
        touched = set()
        for name, draft, is_due in _journal(folder, claim):
            path = os.path.join(folder, name)
            with suppress(FileNotFoundError), _naming(path):
                if not is_due:
                    _remove(draft)
                elif draft:
                    os.replace(draft, os.path.realpath(path))
                else:
                    os.replace(path, os.path.join(own, "removed"))
            touched.add(os.path.dirname(draft or path))
        for parent in touched:
            _sync(parent)
        _remove(os.path.join(own, _JOURNAL))
    # This fails if the claim has just got its journal, or if there are other claims.
    with suppress(OSError):
        for name in set(os.listdir(own)) - {_JOURNAL}:
            _remove(os.path.join(own, name))
        os.rmdir(own)
    with suppress(OSError):
        os.rmdir(os.path.dirname(own))


def _finish_staged(folder: str, names: Iterable[str]) -> None:
    """Ends the saves of umiak 0.1 that were killed while they changed those files."""
    for staged, target in staged_files.moves(folder or ".", names):
        with suppress(FileNotFoundError), _naming(target or staged):
            os.remove(staged) if target is None else os.replace(staged, target)
            _sync(os.path.dirname(staged))


def _claims(folder: str) -> list[str]:
    try:
        with os.scandir(os.path.join(folder, _CLAIMS)) as entries:
            return [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    except FileNotFoundError:
        return []


def _journal(folder: str, claim: str) -> list[tuple[str, str, bool]]:
    return list(_core.journal_of(os.fsencode(folder), os.fsencode(claim)))


def _write(draft: str, write: Writer, like: str) -> None:
    with _naming(like):
        os.makedirs(os.path.dirname(draft), exist_ok=True)
        with open(draft, "xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(like, draft)
            write(stream)
            stream.flush()
            # Readers tell versions apart by this, and the system's own stamps are coarse.
            with suppress(OSError):
                os.utime(draft, ns=(time.time_ns(),) * 2)
            os.fsync(stream.fileno())


@contextmanager
def _naming(target: str) -> Iterator[None]:
    """Has the system's errors name the user's file, and not a draft."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, target) from None


def _unique() -> str:
    return os.urandom(8).hex()


def _beside(target: str, name: str) -> str:
    return os.path.join(os.path.dirname(target), name)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


def _sync(folder: str) -> None:
    """A new name survives a power cut once its folder is synced, which some mounts cannot do."""
    with suppress(OSError):
        descriptor = os.open(folder or ".", os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
