"""Whenever a save fails, is killed or meets another, one save's files load, and load whole."""

import errno
import fcntl
import itertools
import os
import re
import resource
import shutil
import signal
import threading
import time

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs, started
from umiak import inference, nn, static
from umiak._files import whole_file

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
        rate = umiak.optimizer.lr.StepDecay(float(value), 1)
        model.prepare(umiak.optimizer.SGD(rate, model.parameters()))
        return model

    def save(self, path, value):
        self.model(value).save(path)

    def load(self, path):
        model = self.model(0)
        model.load(path)
        rate = model._optimizer.get_lr()
        return value_of(rate, *(parameter.numpy() for parameter in model.parameters()))


class TrainedAndRead(Trained):
    def load(self, path):
        weights, state = umiak.fluid.load_dygraph(path)
        return value_of(state["LR_Scheduler"]["last_lr"], *weights.values())


class Exported:
    def save(self, path, value):
        umiak.jit.save(layer(value), path, SPEC)

    def load(self, path):
        loaded = umiak.jit.load(path)
        return through(lambda x: loaded(umiak.to_tensor(x)).numpy())


class Methods(nn.Layer):
    """Its programs hold `value` too, and not only its parameters."""

    def __init__(self, value):
        super().__init__()
        self.value, self.first, self.second = value, layer(value), layer(value)

    @umiak.jit.to_static(input_spec=SPEC)
    def forward(self, x):
        return self.first(x), x + self.value

    @umiak.jit.to_static(input_spec=SPEC)
    def decode(self, x):
        return self.second(x), x + self.value


class ExportedMethods:
    def save(self, path, value):
        umiak.jit.save(Methods(value), path)

    def load(self, path):
        loaded, x = umiak.jit.load(path), umiak.zeros([1, WIDTH])
        return value_of(*loaded(x), *loaded.decode(x))


class Predicted(ExportedMethods):
    def load(self, path):
        predictor = inference.create_predictor(inference.Config(path))
        return value_of(*predictor.run([umiak.zeros([1, WIDTH])]))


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
    "load_dygraph": TrainedAndRead(),
    "methods": ExportedMethods(),
    "predictor": Predicted(),
    "HashEmbedding.save": Table(),
    "static.save": InProgram(
        lambda path, _, program, *rest: static.save(program, path),
        lambda path, _, program, *rest: static.load(program, path),
    ),
    "fluid files": fluid_files(None),
    "fluid file": fluid_files("all"),
    "inference model": InProgram(
        lambda path, exe, _, x, out: static.save_inference_model(path, [x], [out], exe),
        lambda path, exe, *_: static.load_inference_model(path, exe),
    ),
    "fluid model": InProgram(
        lambda path, exe, _, x, out: umiak.fluid.io.save_inference_model(
            path, [x.name], [out], exe
        ),
        lambda path, exe, *_: umiak.fluid.io.load_inference_model(path, exe),
    ),
}


# The kinds that save several files through a journal.
SEVERAL = {name: x for name, x in KINDS.items() if name not in ("save", "HashEmbedding.save")}
each_of_several = pytest.mark.parametrize("kind", SEVERAL.values(), ids=SEVERAL)


@pytest.fixture
def without_locks(monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "no locks")

    monkeypatch.setattr(fcntl, "flock", refuse)


def status_of_child(work):
    return status_of(start_child(work))


def status_of(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def start_child(work):
    if child := os.fork():
        return child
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


def kill_among_the_moves(kind, path):
    """Saves 1, and then 2 until it has committed and moved one file."""

    def save():
        replace, calls = os.replace, itertools.count()
        os.replace = lambda *paths: replace(*paths) if next(calls) < 2 else os._exit(9)
        kind.save(path, 2)

    kind.save(path, 1)
    assert status_of_child(save) == 9


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", ["Model.save", "methods", "predictor", "fluid model"])
def test_a_killed_save_is_read_without_writing_and_survives_a_copy(name, tmp_path):
    kind, first, second = KINDS[name], tmp_path / "first", tmp_path / "second"
    kill_among_the_moves(kind, str(first / "saved"))
    shutil.copytree(first, second, copy_function=shutil.copy)
    before = contents(tmp_path)
    assert [kind.load(str(folder / "saved")) for folder in (first, second)] == [2, 2]
    assert contents(tmp_path) == before


def test_a_killed_save_counts_for_a_load_of_one_file_and_through_links(tmp_path):
    kill_among_the_moves(Trained(), str(tmp_path / "run" / "saved"))
    for suffix in ".pdparams", ".pdopt":
        (tmp_path / f"latest{suffix}").symlink_to(f"run/saved{suffix}")
    assert Pickled().load(tmp_path / "run" / "saved.pdparams") == 2
    assert Trained().load(tmp_path / "latest") == 2


@pytest.mark.parametrize("by_umiak", [True, False])
def test_a_killed_save_never_follows_a_later_file(by_umiak, tmp_path):
    path = tmp_path / "saved.pdparams"
    kill_among_the_moves(Trained(), str(tmp_path / "saved"))
    Pickled().save(path if by_umiak else tmp_path / "other", 3)
    if not by_umiak:
        path.write_bytes((tmp_path / "other").read_bytes())
    assert Pickled().load(path) == 3
    Trained().save(tmp_path / "neighbour", 4)
    assert Pickled().load(path) == 3 and not list(tmp_path.glob(".umiak*"))


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2])
def test_a_killed_save_never_follows_a_later_file_in_a_copy(copy, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    kill_among_the_moves(Trained(), str(first / "saved"))
    # Of the old file's size, and different in one bit.
    later = bytearray((first / "saved.pdparams").read_bytes())
    later[len(later) // 2] ^= 1
    (first / "saved.pdparams").write_bytes(later)
    shutil.copytree(first, second, copy_function=copy)
    assert np.median(umiak.load(second / "saved.pdparams", return_numpy=True)["weight"]) == 1
    Trained().save(second / "neighbour", 4)
    assert (second / "saved.pdparams").read_bytes() == later


@pytest.mark.parametrize("name", ["Model.save", "methods", "predictor", "fluid model"])
def test_a_killed_save_stays_whole_when_its_files_are_touched(name, tmp_path):
    kind, path = KINDS[name], str(tmp_path / "saved")
    kill_among_the_moves(kind, path)
    for file in tmp_path.rglob("*"):
        file.touch()
    assert kind.load(path) == 2
    Trained().save(next(tmp_path.rglob(".umiak-saving")).with_name("neighbour"), 3)
    assert kind.load(path) == 2 and not list(tmp_path.rglob(".umiak*"))


def test_a_neighbours_save_finishes_a_killed_one(tmp_path):
    kill_among_the_moves(ExportedMethods(), str(tmp_path / "saved"))
    Trained().save(tmp_path / "neighbour", 3)
    assert not list(tmp_path.glob(".umiak*")) and ExportedMethods().load(tmp_path / "saved") == 2


def before_call(monkeypatch, owner, names, number, act):
    """Calls `act` once, ahead of that call of the functions. Returns a list that it then fills."""
    calls, acted = itertools.count(), []

    def guarded(function):
        def call(*arguments, **keywords):
            if next(calls) == number:
                acted.append(act())
            return function(*arguments, **keywords)

        return call

    for name in names:
        monkeypatch.setattr(owner, name, guarded(getattr(owner, name)))
    return acted


@pytest.mark.parametrize("name", ["Model.save", "methods", "fluid model"])
def test_a_whole_save_may_come_between_any_two_steps_of_another(name, tmp_path, without_locks):
    kind, path, found = KINDS[name], str(tmp_path / "saved"), []
    for point in itertools.count():
        kind.save(path, 1)
        with pytest.MonkeyPatch.context() as patch:
            steps = ["mkdir", "rmdir", "replace", "remove", "scandir"]
            acted = before_call(patch, os, steps, point, lambda: kind.save(path, 3))
            kind.save(path, 2)
        if not acted:
            break
        found.append(kind.load(path))
        assert not list(tmp_path.rglob(".umiak*"))
    assert found == sorted(found) and set(found) == {2, 3}


def test_a_late_removal_spares_a_later_saves_file(tmp_path, without_locks):
    path = str(tmp_path / "saved")
    for point in range(3):
        Trained().save(path, 1)
        with pytest.MonkeyPatch.context() as patch:
            before_call(patch, os, ["replace"], point, lambda: Trained().save(path, 3))
            umiak.Model(layer(2)).save(path)
        weights, state = umiak.fluid.load_dygraph(path)
        assert (value_of(*weights.values()), state is None) == ((3, False) if point else (2, True))


@each_of_several
def test_a_save_may_come_between_any_two_steps_of_a_load(kind, tmp_path):
    path = str(tmp_path / "saved")
    for point in itertools.count():
        kind.save(path, 1)
        with pytest.MonkeyPatch.context() as patch:
            acted = before_call(
                patch, whole_file.Saved, ["locate"], point, lambda: kind.save(path, 2)
            )
            assert kind.load(path) == (2 if acted else 1)
        if not acted:
            break


@pytest.mark.parametrize("locks", [True, False], ids=["locks", "no locks"])
@pytest.mark.parametrize("name", ["Model.save", "methods", "predictor", "fluid files"])
def test_two_savers_and_a_reader_at_once(name, locks, tmp_path, request):
    if not locks:
        request.getfixturevalue("without_locks")
    kind, path = KINDS[name], str(tmp_path / "saved")
    kind.save(path, 1)
    savers = [start_child(lambda v=v: [kind.save(path, v) for _ in range(25)]) for v in (2, 3)]
    try:
        while os.waitid(os.P_PID, savers[1], os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            assert kind.load(path) in (1, 2, 3)
    finally:
        statuses = list(map(status_of, savers))
    assert statuses == [0, 0] and kind.load(path) in (2, 3)
    assert not list(tmp_path.rglob(".umiak*"))


def test_a_folder_in_the_way_stops_a_save_before_it_commits(tmp_path):
    (tmp_path / "saved.pdparams").mkdir()
    with pytest.raises(IsADirectoryError, match="saved.pdparams"):
        Trained().save(tmp_path / "saved", 1)
    assert os.listdir(tmp_path) == ["saved.pdparams"]


def test_a_journal_cannot_name_a_file_outside_its_folder(tmp_path):
    claim = tmp_path / "model" / ".umiak-saving" / "claim"
    claim.mkdir(parents=True)
    (tmp_path / "outside").write_text("kept")
    (claim / "journal").write_bytes(b"../outside\0\0\0")
    with pytest.raises(ValueError, match="journal: it is damaged"):
        Trained().save(tmp_path / "model" / "saved", 1)
    assert (tmp_path / "outside").read_text() == "kept"


def test_a_file_that_is_only_called_staged_is_neither_read_nor_written(tmp_path):
    path, staged = tmp_path / "saved", tmp_path / "saved.pdparams.staged"
    Trained().save(path, 1)
    Pickled().save(staged, 2)
    assert Trained().load(path) == 1
    Trained().save(path, 3)
    assert (Trained().load(path), Pickled().load(staged)) == (3, 2)


def as_of_umiak_0_1(kind, folder, value):
    """Returns the files of a save by name, without the marks of later releases, in 0.1's order."""
    kind.save(str(folder / "saved"), value)
    files = [path for path in folder.rglob("*") if path.is_file()]
    files.sort(key=lambda path: path.suffix in (".pdparams", ".json"))
    marks = rb'\A(?:\x80.(?=\x80)|(\{)"umiak":\{[^}]*\},)'
    return {str(x.relative_to(folder)): re.sub(marks, rb"\1", x.read_bytes()) for x in files}


def kill_umiak_0_1(folder, old, new, steps):
    """Leaves what that release did after so many steps. Returns whether it had committed."""
    if "saved.pdparams" not in new and "saved.json" not in new:
        new = {**new, os.path.join(os.path.dirname(min(new)), ".umiak-commit"): b""}
    staged = [(f"{name}.staged", data) for name, data in new.items()]
    for name, data in [*old.items(), *staged[:steps]]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    for name in list(new)[: max(steps - len(new), 0)]:
        (folder / f"{name}.staged").replace(folder / name)
    return steps >= len(new)


@pytest.mark.parametrize("history", ["first save", "later save", "copied"])
@pytest.mark.parametrize("name", sorted(SEVERAL.keys() - {"methods", "predictor"}))
def test_a_killed_save_of_umiak_0_1_is_read_whole_and_then_finished(name, history, tmp_path):
    kind = KINDS[name]
    old, new = (as_of_umiak_0_1(kind, tmp_path / f"value {x}", x) for x in (1, 2))
    for steps in range(1, 2 * len(new) + 3):
        folder = tmp_path / str(steps)
        has_committed = kill_umiak_0_1(folder, {} if history == "first save" else old, new, steps)
        if history == "copied":
            for file in folder.rglob("*.staged"):
                os.utime(file, (time.time() - 0.5,) * 2)
        before = contents(folder)
        if has_committed or history != "first save":
            assert kind.load(str(folder / "saved")) == (2 if has_committed else 1)
        assert contents(folder) == before
        kind.save(str(folder / "saved"), 3)
        assert kind.load(str(folder / "saved")) == 3
        if has_committed or "saved.pdopt" in new:
            assert {str(x.relative_to(folder)) for x in folder.rglob("*") if x.is_file()} == {*new}


@pytest.mark.parametrize("by_umiak", [True, False])
def test_a_killed_save_of_umiak_0_1_never_follows_a_later_file(by_umiak, tmp_path):
    old, new, later = (as_of_umiak_0_1(Trained(), tmp_path / str(x), x) for x in (1, 2, 3))
    path = tmp_path / "saved.pdparams"
    kill_umiak_0_1(tmp_path, old, new, 2)
    if by_umiak:
        Pickled().save(path, 3)
        assert (tmp_path / "saved.pdopt").read_bytes() == new["saved.pdopt"]
    else:
        path.write_bytes(later[path.name])
        os.utime(path, (time.time() + 5,) * 2)
    assert Pickled().load(path) == 3


@pytest.mark.parametrize("name", ["saved.pdparams", "saved.pdopt", "saved.json"])
def test_a_users_staged_file_outlasts_a_first_save(name, tmp_path):
    text, pickled = tmp_path / "text" / f"{name}.staged", tmp_path / "pickled" / f"{name}.staged"
    Pickled().save(pickled, 5)
    text.parent.mkdir()
    text.write_text("mine")
    for kind, file in itertools.product([Trained(), Exported()], [text, pickled]):
        kind.save(str(file.with_name("saved")), 1)
        assert kind.load(str(file.with_name("saved"))) == 1
    assert (text.read_text(), Pickled().load(pickled)) == ("mine", 5)


def test_a_lock_keeps_out_other_threads_but_not_its_own_or_after_a_fork(tmp_path):
    entered = threading.Event()

    def enter():
        with whole_file.locked(tmp_path, shared=True):
            entered.set()

    reading, writing = os.pipe()
    with whole_file.locked(tmp_path), whole_file.locked(tmp_path):
        child = start_child(lambda: os.read(reading, 1))
        (other := threading.Thread(target=enter)).start()
        assert not entered.wait(0.05)
    was_released = entered.wait(60)
    os.write(writing, b"x")
    other.join()
    os.close(reading), os.close(writing)
    assert was_released and status_of(child) == 0
