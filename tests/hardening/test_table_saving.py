"""Wherever a table's save, delta or export is killed or runs out of room, nothing saved is lost."""

import errno
import itertools
import os
import resource
import shutil
import signal
from functools import partial

import pytest

import umiak
from tests.hardening.test_saving import die_at_call, pytestmark, status_of_child, value_of
from tests.tables.table_files import SPEC, versions_in
from umiak import nn

__all__ = ["pytestmark"]

IDS = 300


class Valued(nn.Layer):
    """After `become`, the rows that it gives and its weight are all one value."""

    def __init__(self):
        super().__init__()
        self.table, self.weight = nn.HashEmbedding(4), self.create_parameter([4])
        self.table(umiak.arange(IDS))

    def forward(self, ids):
        return self.table(ids), self.weight * 1

    def become(self, value):
        for parameter in self.parameters():
            parameter.set_value(umiak.full_like(parameter, value))
        return self


class Checkpoint:
    def save(self, model, folder, value, incremental):
        model.become(value).table.save(folder, extra=value, incremental=incremental)

    def load(self, model, folder):
        return value_of(model.table.load(folder), model.table(umiak.arange(IDS)))


class Export:
    def save(self, model, folder, value, incremental):
        umiak.jit.save(model.become(value), folder / "model", SPEC, incremental=incremental)

    def load(self, model, folder):
        return value_of(*umiak.jit.load(folder / "model")(umiak.arange(IDS)))


def fail_at_call(number):
    calls = itertools.count()

    def guarded(function):
        def call(*arguments):
            if next(calls) == number:
                raise OSError(errno.ENOSPC, "no room", str(arguments[-1]))
            return function(*arguments)

        return call

    os.replace, os.fsync = map(guarded, (os.replace, os.fsync))
    return calls


def fail_at_byte(number):
    resource.setrlimit(resource.RLIMIT_FSIZE, (number * 1500,) * 2)


def die_at_byte(number):
    """The signal ends the process within its write, as SIGKILL would."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    fail_at_byte(number)


@pytest.mark.parametrize("fault", [die_at_call, die_at_byte, fail_at_call, fail_at_byte])
@pytest.mark.parametrize("incremental", [False, True], ids=["whole", "delta"])
@pytest.mark.parametrize("kind", [Checkpoint(), Export()], ids=["checkpoint", "export"])
def test_a_fault_at_any_point_leaves_the_old_or_the_new(kind, incremental, fault, tmp_path):
    model, found, start = Valued(), [], tmp_path / "start"
    kind.save(model, start, 0, False)
    kind.save(model, start, 1, True)

    def save(folder, point):
        kind.load(model, folder)
        calls = fault(point)
        try:
            kind.save(model, folder, 2, incremental)
        except OSError as error:
            os._exit(3 if error.filename.startswith(str(folder)) else 1)
        # Some failures, such as that to sync a folder, do not stop a save.
        os._exit(3 if calls and next(calls) > point else 0)

    for point in range(100):
        folder = shutil.copytree(start, tmp_path / str(point))
        status = status_of_child(partial(save, folder, point))
        found.append(kind.load(model, folder))
        assert status in (0, 3, -signal.SIGKILL, -signal.SIGXFSZ)
        if status == 3 and found[-1] == 1:
            assert len(list(folder.rglob("*-0.pdrows"))) == 2
        if status < 0 and point % 3 == 1:
            # The next delta is sound on whichever version is there, and removes what was left.
            kind.save(model, folder, 3, True)
            assert kind.load(model, folder) == 3
            assert len(versions_in(next(folder.rglob("*-0.pdrows")).parent)) in (2, 3, 4)
        if not status:
            break
    assert (status, found[0], found[-1]) == (0, 1, 2) and set(found) == {1, 2} and len(found) > 3


def test_a_delta_that_failed_is_made_up_for_by_the_next(tmp_path):
    table = nn.HashEmbedding(4)
    table(umiak.arange(3))
    table.save(tmp_path)

    def go_on():
        table(umiak.arange(3, IDS))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
        with pytest.raises(OSError, match="pdrows"):
            table.save(tmp_path, incremental=True)
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        table.save(tmp_path, incremental=True)

    assert status_of_child(go_on) == 0
    table.load(tmp_path)
    assert (table.num_embeddings, len(list(tmp_path.glob("*.pdrows")))) == (IDS, 2)
