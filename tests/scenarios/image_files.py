"""Tiny datasets in the formats of the published ones."""

import gzip
import io
import pickle
import tarfile
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image


def pixels(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, "uint8")


def idx(array):
    """The bytes of a compressed IDX file."""
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    return gzip.compress(header + array.tobytes(), mtime=0)


def tar(files):
    """The bytes of a compressed archive of the given bytes by name."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zipped(files):
    """The same as a zip archive."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def cifar(names, labels):
    """An archive whose nth file has n samples."""
    batches = (
        {b"data": pixels(count, 3072), labels: list(range(count, 2 * count))}
        for count in range(1, len(names) + 1)
    )
    return tar({f"cifar/{n}": pickle.dumps(b, 2) for n, b in zip(names, batches, strict=True)})


def write_tree(root):
    for number, name in enumerate(["dog/2.png", "dog/10.BMP", "cat/deep/a.png", "cat/b.png"]):
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels(2, number + 1, 3)).convert("RGB" if number else "L").save(path)
    Path(root, "cat/notes.txt").write_text("no image")
