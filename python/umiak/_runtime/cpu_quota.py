"""How many cores' time the process's cgroups allow it, as a container's CPU limit sets them."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def cpu_quota(process: str = "/proc/self") -> int | None:
    """Returns the tightest quota in cores, rounded up, or None if there is none."""
    try:
        folders = list(_cgroup_folders(process))
    except OSError:
        return None
    return min(filter(None, map(_quota_in, folders)), default=None)


def _cgroup_folders(process: str) -> "Iterator[bytes]":
    """Yields the folder of each cgroup that can limit the CPU: the process's and those above."""
    paths = {}
    for line in _read(f"{process}/cgroup").splitlines():
        _, controllers, path = line.split(b":", 2)
        if not controllers or b"cpu" in controllers.split(b","):
            paths[b"cgroup" if controllers else b"cgroup2"] = path
    for line in _read(f"{process}/mountinfo").splitlines():
        mount, _, source = line.partition(b" - ")
        kind, *_, options = source.split(b" ")
        if kind not in paths or (kind == b"cgroup" and b"cpu" not in options.split(b",")):
            continue
        root, folder = map(_unescaped, mount.split(b" ")[3:5])
        yield folder
        # A container may see only the part of the tree below `root`.
        names = os.path.relpath(paths[kind], root).split(b"/")
        for name in () if names[0] in (b".", b"..") else names:
            yield (folder := os.path.join(folder, name))


def _quota_in(folder: bytes) -> int | None:
    for names in [b"cpu.max"], [b"cpu.cfs_quota_us", b"cpu.cfs_period_us"]:  # Versions 2 and 1.
        try:
            text = b" ".join(_read(os.path.join(folder, name)) for name in names)
            quota, period = map(int, text.split())
        except (OSError, ValueError):  # Version 2 writes "max" for no quota, and version 1 -1.
            continue
        if quota > 0 and period > 0:
            return -(-quota // period)
    return None


def _unescaped(path: bytes) -> bytes:
    return path.decode("unicode_escape").encode("latin-1") if b"\\" in path else path


def _read(path: str | bytes) -> bytes:
    with open(path, "rb") as stream:
        return stream.read()
