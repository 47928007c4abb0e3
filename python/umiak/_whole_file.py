"""Files that change whole or not at all, whenever the process dies or the disk fills."""

import fcntl
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeAlias

Writer: TypeAlias = Callable[[BinaryIO], None]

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


def replace(path: str, write: Writer) -> None:
    """Makes what `write` writes the contents of `path`, or of the file that it links to."""
    if os.path.exists(path) and not os.path.isfile(path):
        # Renaming over a device or a pipe would destroy it.
        with open(path, "wb") as stream:
            write(stream)
        return
    target = os.path.realpath(path)
    _publish(target, write, like=target)


def replace_together(writers: Mapping[str, Writer]) -> None:
    """Replaces several files as one, for a reader that finds them through `current`.

    Each is first staged beside its target. The last staged file commits the change: it is the last
    to appear and the last to be moved into place.
    """
    targets = [os.path.realpath(path) for path in writers]
    _settle(targets)
    try:
        for target, write in zip(targets, writers.values(), strict=True):
            _publish(_staged(target), write, like=target)
    finally:
        _settle(targets)


def current(paths: Sequence[str]) -> list[str]:
    """Returns where the latest contents of files lie, given in the order of `replace_together`."""
    staged = [_staged(os.path.realpath(path)) for path in paths]
    if not os.path.exists(staged[-1]):
        return list(paths)
    return [new if os.path.exists(new) else old for new, old in zip(staged, paths, strict=True)]


def _staged(target: str) -> str:
    return f"{target}.staged"


def _settle(targets: Sequence[str]) -> None:
    """Finishes a change that was committed, and discards one that was not."""
    committed = os.path.exists(_staged(targets[-1]))
    for target in targets:
        with suppress(FileNotFoundError):
            if committed:
                _move(_staged(target), target)
            else:
                os.remove(_staged(target))


def _publish(path: str, write: Writer, like: str) -> None:
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".umiak-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(like, draft)
            write(stream)
            stream.flush()
            os.fsync(stream.fileno())
        _move(draft, path)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, like) from None
    finally:
        with suppress(OSError):
            os.remove(draft)


def _move(source: str, target: str) -> None:
    os.replace(source, target)
    # The new name survives a power cut once its folder is synced, which some mounts cannot do.
    with suppress(OSError):
        folder = os.open(os.path.dirname(target), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
