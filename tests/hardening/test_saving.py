"""Whenever a save fails or is killed, what was saved before, or else what is new, loads whole."""

import os
import resource
import signal

import numpy as np
import pytest

import umiak
from programs import fresh_programs, started
from umiak import nn, static

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]

WIDTH = 64
SPEC = [static.InputSpec([1, WIDTH])]


def layer(value):
    """Its weight and its bias are all `value`, and so is its output less `WIDTH * value`."""
    constant = nn.initializer.Constant(value)
    return nn.Linear(WIDTH, WIDTH, constant, constant)


def value_of(*arrays):
    (value,) = np.unique(np.concatenate([np.ravel(array) for array in arrays]))
    return value


def through(forward):
    zeros, ones = np.zeros((1, WIDTH), "float32"), np.ones((1, WIDTH), "float32")
    return value_of(forward(zeros), forward(ones) / (WIDTH + 1))


class Pickled:
    def save(self, path, value):
        umiak.save(layer(value).state_dict(), path)

    def load(self, path):
        return value_of(*umiak.load(path, return_numpy=True).values())


class Trained:
    def model(self, value):
        model = umiak.Model(layer(value))
        model.prepare(umiak.optimizer.SGD(parameters=model.parameters()))
        return model

    def save(self, path, value):
        self.model(value).save(path)

    def load(self, path):
        model = self.model(0)
        model.load(path)
        return value_of(*(parameter.numpy() for parameter in model.parameters()))


class Exported:
    def save(self, path, value):
        umiak.jit.save(layer(value), path, SPEC)

    def load(self, path):
        loaded = umiak.jit.load(path)
        return through(lambda x: loaded(umiak.to_tensor(x)).numpy())


class Table:
    def save(self, path, value):
        table = nn.HashEmbedding(WIDTH)
        table(umiak.arange(100))
        table.weight.set_value(umiak.full_like(table.weight, value))
        table.save(path, extra=value)

    def load(self, path):
        table = nn.HashEmbedding(WIDTH)
        return value_of(table.load(path), table(umiak.arange(100)).numpy())


class InProgram:
    """`write` and `read` take the path, the program, its input and its output."""

    def __init__(self, write, read):
        self.write, self.read = write, read

    def within(self, value, act, path):
        with fresh_programs():
            program, x = static.default_main_program(), static.data("x", [1, WIDTH])
            constant = umiak.ParamAttr(initializer=nn.initializer.Constant(value))
            out = umiak.fluid.layers.fc(x, WIDTH, param_attr=constant, bias_attr=constant)
            executor = started()
            program, _, outs = act(path, executor, program, x, out) or (program, None, [out])
            return through(lambda array: executor.run(program, {"x": array}, outs)[0])

    def save(self, path, value):
        self.within(value, lambda *arguments: self.write(*arguments) and None, path)

    def load(self, path):
        return self.within(0, self.read, path)


def fluid_files(filename):
    return InProgram(
        lambda path, exe, program, *_: umiak.fluid.io.save_persistables(
            exe, path, program, filename
        ),
        lambda path, exe, program, *_: umiak.fluid.io.load_persistables(
            exe, path, program, filename
        ),
    )


KINDS = {
    "save": Pickled(),
    "Model.save": Trained(),
    "jit.save": Exported(),
    "HashEmbedding.save": Table(),
    "static.save": InProgram(
        lambda path, _, program, *rest: static.save(program, path),
        lambda path, _, program, *rest: static.load(program, path),
    ),
    "fluid files": fluid_files(None),
    "fluid file": fluid_files("all"),
    "fluid model": InProgram(
        lambda path, exe, _, x, out: umiak.fluid.io.save_inference_model(
            path, [x.name], [out], exe
        ),
        lambda path, exe, *_: umiak.fluid.io.load_inference_model(path, exe),
    ),
}


def status_of_child(work):
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    status = 1
    try:
        work()
        status = 0
    finally:
        os._exit(status)


def die_at_call(number):
    """Kills this process at that call, from 0, of those that change what a reader can find."""
    calls = iter(range(number))

    def guarded(function):
        def call(*arguments):
            if next(calls, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments)

        return call

    os.replace, os.remove, os.fsync = map(guarded, (os.replace, os.remove, os.fsync))


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_kill_at_any_point_leaves_the_old_or_the_new(kind, tmp_path):
    path, found = str(tmp_path / "saved"), []
    for point in range(200):
        kind.save(path, 1)
        status = status_of_child(lambda at=point: (die_at_call(at), kind.save(path, 2)))
        found.append(kind.load(path))
        if status != -signal.SIGKILL:
            break
    assert (status, found[0], found[-1]) == (0, 1, 2)
    assert found == sorted(found)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@pytest.mark.parametrize("room", [0, 4096])
def test_a_full_disk_raises_and_leaves_the_old(kind, room, tmp_path):
    path = str(tmp_path / "saved")
    kind.save(path, 1)
    files = sorted(tmp_path.rglob("*"))

    def save_without_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(OSError, match="saved"):
            kind.save(path, 2)

    assert status_of_child(save_without_room) == 0
    assert (kind.load(path), sorted(tmp_path.rglob("*"))) == (1, files)
