"""For the tests of tables' files: a table in training, and a reader that follows the manual."""

import json
import struct
from pathlib import Path

import numpy as np

import umiak
from umiak import nn

SAVED = Path(__file__).parent / "saved"
SPEC = [umiak.static.InputSpec([None], "int64")]


class Training:
    def __init__(self, width=3, rule="Adam", multi_precision=False, **settings):
        self.table = nn.HashEmbedding(width, **{"init_range": 1, **settings})
        more = {"lazy_mode": True, "multi_precision": multi_precision} if rule == "Adam" else {}
        self.optimizer = getattr(umiak.optimizer, rule)(
            0.1, parameters=self.table.parameters(), **more
        )

    def step(self, ids):
        (self.table(umiak.to_tensor(np.array(ids, "int64"))) - 1).square().sum().backward()
        self.optimizer.step()
        self.optimizer.clear_grad()
        return self

    def save(self, folder, **options):
        self.table.save(folder, self.optimizer, **options)
        return self

    def load(self, folder):
        self.extra = self.table.load(folder, self.optimizer)
        return self

    def rows(self, ids):
        self.table.eval()
        rows = self.table(umiak.to_tensor(np.array(ids, "int64")))
        self.table.train()
        return rows.astype("float64").numpy()

    def contents(self):
        """All that it holds, by id: sightings, when it was seen, and the row and state if any."""
        table, found = self.table._table, {}
        names = [name for _, name in sorted(table.columns(self.optimizer).items())]
        for waits in False, True:
            *own, state = table.core.read(waits, 0, table.core.extent(waits), names * (not waits))
            parts = [x.tolist() for x in (*own, *map(state.get, names)) if x is not None]
            found |= {id: rest for id, *rest in zip(*parts, strict=True)}
        return found, table.steps, {k: x.tolist() for k, x in table.numbers(self.optimizer).items()}


def description_of(file):
    data = file.read_bytes()
    _, start, _, magic = struct.unpack("<QQQ8s", data[-32:])
    assert data[:8] == magic == b"UMIAKTBL"
    return json.loads(data[start:-32])


def sections_of(file):
    found, offset = {}, 8
    for section in description_of(file)["sections"]:
        fields = [(x["name"], x["dtype"], (x["width"],)) for x in section["fields"]]
        found[section["name"]] = np.fromfile(file, fields, section["count"], offset=offset)
        offset += found[section["name"]].nbytes
    return found


def ids_in(file, section="rows"):
    return sorted(sections_of(file)[section]["id"].ravel().tolist())


def versions_in(folder):
    """The first shard's files, the whole one first."""
    found = list(folder.glob("*-0.pdrows"))
    following = {description_of(x)["base"]: x for x in found}
    assert len(following) == len(found)
    files = [following.pop("")]
    while following:
        files.append(following.pop(files[-1].name[:16]))
    return files


def flip(file, position):
    with file.open("r+b") as stream:
        stream.seek(position)
        byte = stream.read(1)[0]
        stream.seek(position)
        stream.write(bytes([byte ^ 1]))
