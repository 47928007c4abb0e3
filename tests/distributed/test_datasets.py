"""Slot files, their datasets and generators, and running a program on them."""

import gzip
import io
import re
from pathlib import Path

import numpy as np
import pytest
from umiak.base.executor import FetchHandler

import umiak
from tests.processes import survivors
from umiak import distributed as dist
from umiak import static
from umiak.distributed import fleet

LINES = ["2 1 0 2 0.5 0", "1 18446744073709551615 2 1 2", "0 2 -3e0 +4", "1 -5 2 5 1e-60"]
# Each batch of three: the ids, their LoD, and the dense values.
BATCHES = [([1, 0, -1], [[0, 2, 3, 3]], [[0.5, 0], [1, 2], [-3, 4]]), ([-5], [[0, 1]], [[5, 0]])]
KINDS = pytest.mark.parametrize("kind", [dist.QueueDataset, dist.InMemoryDataset])


@pytest.fixture(autouse=True)
def slots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    umiak.enable_static()
    with (
        static.program_guard(static.Program(), static.Program()),
        static.scope_guard(static.Scope()),
    ):
        yield static.data("ids", [None, 1], "int64", 1), static.data("x", [None, 2], "float32")
    umiak.disable_static()


def dataset(kind, slots, files, **settings):
    for name, text in files.items():
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    data = kind()
    data.init(**{"batch_size": 3, "use_var": slots} | settings)
    data.set_filelist(list(files))
    if kind is dist.InMemoryDataset:
        data.load_into_memory()
    return data


def batches(data, slots):
    seen = []

    def note(ids, x):
        seen.append((np.array(ids).ravel().tolist(), ids.lod(), np.array(x).tolist()))

    with static.program_guard(static.default_main_program().clone()):
        static.py_func(note, list(slots), None)
        static.Executor().train_from_dataset(None, data)
    return seen


def all_ids(data, slots):
    return [id for ids, _, _ in batches(data, slots) for id in ids]


def numbered(ids):
    return "".join(f"1 {id} 2 {id} 0\n" for id in ids)


@KINDS
@pytest.mark.parametrize("command", ["cat", "awk '{print $0}' | cat # a comment"])
@pytest.mark.parametrize(
    "files",
    [
        {"a": "\n".join(LINES)},
        {"a": "\r".join(LINES) + "\r"},
        {"a": "\ufeff" + "\r\n\r\n".join(LINES).replace(" ", " \t") + "\r\n \n"},
        {"a": LINES[0], "empty": "", "b.gz": gzip.compress("\n".join(LINES[1:]).encode())},
        {"a": "".join(f"{line} 2 unused slot\n" for line in LINES)},
    ],
    ids=["clean", "CR", "windows", "several", "further_slots"],
)
def test_files_as_they_are_saved_give_the_same_batches(kind, slots, files, command):
    assert batches(dataset(kind, slots, files, pipe_command=command), slots) == BATCHES


@KINDS
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 7", "slot 'x' is missing"),
        ("1 7 2 1", "announces 2 values, and the line ends after 1"),
        ("1 7 3 1 2 3", "has 3 values, and its variable has rows of 2"),
        ("1 7 0", "has 0 values"),
        ("1 7.5 2 1 2", "needs a 64-bit integer, got '7.5'"),
        ("1 18446744073709551616 2 1 2", "needs a 64-bit integer"),
        ("1 7 2 1 1e39", "needs a float32 number"),
        ("1 7 2 1 1,5", "needs a float32 number"),
        ("-1 7", "must begin with its number of values"),
        ("é", "got '??'"),
        ("1 7 2 1 2 9", "'9' follows the last slot"),
        ("1 7 2 1 2 1 7 2 1 2", "has 4 slots, and the lines before it have 2"),
    ],
)
def test_a_bad_line_names_its_file_and_number(kind, slots, line, cause):
    files = {"good": LINES[0], "bad": f"{LINES[0]}\n\n{line}\n{LINES[1]}"}
    with pytest.raises(ValueError, match=f"dataset: bad, line 3: .*{re.escape(cause)}"):
        batches(dataset(kind, slots, files, thread_num=2), slots)


@KINDS
@pytest.mark.parametrize("command", ["printf '1 7 2'; exit 3", "(exit 3) | cat"])
def test_a_command_that_fails_is_an_error(kind, slots, command):
    with pytest.raises(RuntimeError, match="failed with status 3 on a$"):
        batches(dataset(kind, slots, {"a": LINES[0]}, pipe_command=command), slots)


def test_an_archive_that_is_cut_short_is_an_error(slots):
    files = {"a.gz": gzip.compress(numbered(range(99)).encode())[:-9]}
    with pytest.raises(RuntimeError, match="failed with status 1 on a.gz"):
        dataset(dist.InMemoryDataset, slots, files)


def test_a_command_may_stop_reading(slots):
    files = {"a": numbered(range(50_000))}
    data = dataset(dist.QueueDataset, slots, files, pipe_command="cat | head -n 2")
    assert all_ids(data, slots) == [0, 1]


def test_file_names_stay_text(slots):
    files = {"-a b;$(touch made)'\"`touch made`": numbered([4]), "afs:$(touch made)": numbered([5])}
    data = dataset(dist.QueueDataset, slots, files, pipe_command="cat -", download_cmd="cat --")
    assert all_ids(data, slots) == [4, 5]
    assert not Path("made").exists()


def test_a_missing_or_remote_file_is_refused_before_any_batch(slots):
    data = dataset(dist.QueueDataset, slots, {"a": LINES[0]}, pipe_command="touch began; cat")
    for name, error in ("gone", FileNotFoundError), ("hdfs:/b", NotImplementedError):
        data.set_filelist(["a", name])
        with pytest.raises(error, match=name):
            batches(data, slots)
    assert not Path("began").exists()


def test_a_run_that_fails_ends_the_commands(slots):
    command = "echo $$ > pid; cat; sleep 600"
    data = dataset(dist.QueueDataset, slots, {"a": numbered(range(99_999))}, pipe_command=command)
    static.py_func(lambda x: 1 / 0, slots[1], None)
    with pytest.raises(ZeroDivisionError):
        static.Executor().train_from_dataset(None, data)
    assert survivors([int(Path("pid").read_text())]) == []


@KINDS
def test_threads_give_every_sample_once_and_in_one_order(kind, slots):
    files = {f"part-{n}": numbered(range(n, 240_000, 3)) for n in range(3)}
    data = dataset(kind, slots, files, thread_num=2, batch_size=50_000)
    first = all_ids(data, slots)
    assert sorted(first) == list(range(240_000))
    assert all_ids(data, slots) == first


def test_shuffling_follows_the_seed_and_keeps_samples_whole(slots):
    orders = []
    for _ in range(2):
        data = dataset(dist.InMemoryDataset, slots, {"a": numbered(range(30))}, batch_size=30)
        umiak.seed(3)
        data.global_shuffle()
        [(ids, _, x)] = batches(data, slots)
        assert ids == [row[0] for row in x]
        orders.append(ids)
    assert orders[0] == orders[1] != sorted(orders[0]) == list(range(30))


def test_slots_shuffle_mixes_those_slots_until_the_next_call(slots):
    data = dataset(dist.InMemoryDataset, slots, {"a": numbered(range(30))}, batch_size=30)
    for name in "ids", "x":
        data.slots_shuffle([name])
        [(ids, _, x)] = batches(data, slots)
        mixed, kept = (ids, [row[0] for row in x])[:: 1 if name == "ids" else -1]
        assert mixed != sorted(mixed) == kept == list(range(30))


def test_a_load_replaces_the_samples_unless_it_fails(slots):
    data = dataset(dist.InMemoryDataset, slots, {"a": numbered([1, 2])})
    data.preload_into_memory()
    data.wait_preload_done()
    data.set_pipe_command("false")
    with pytest.raises(RuntimeError, match="failed"):
        data.load_into_memory()
    assert data.get_memory_data_size() == 2
    data.update_settings(use_var=slots[::-1])
    with pytest.raises(ValueError, match="loaded with other slots"):
        batches(data, slots)
    data.release_memory()
    with pytest.raises(RuntimeError, match="call load_into_memory first"):
        batches(data, slots)


def test_training_steps_on_each_batch_and_inference_on_none(slots, capsys):
    weight = static.create_parameter(
        [2], "float32", default_initializer=umiak.nn.initializer.Constant(0)
    )
    total = slots[1].sum()
    umiak.optimizer.SGD(1.0).minimize((slots[1] * weight).sum())
    executor, handled = umiak.fluid.Executor(), []
    executor.run(static.default_startup_program())
    data = umiak.fluid.DatasetFactory().create_dataset()
    data.set_use_var(slots)
    data.set_batch_size(2)
    Path("a").write_text("\n".join(LINES))
    data.set_filelist([Path("a")])
    executor.train_from_dataset(None, data, fetch_list=[total], fetch_info=["sum"], print_period=2)
    assert re.fullmatch(r"time: \[.*\], batch: \[2\], sum\[1\]:\[6\]\n", capsys.readouterr().out)
    handler = FetchHandler({"w": weight}, period_secs=0)
    handler.handler = lambda values: handled.append(values["w"].tolist())
    executor.infer_from_dataset(None, data, fetch_handler=handler)
    assert handled == [[-3.5, -6]] * 2


def test_dumps_have_a_line_for_each_sample(slots):
    files = {"a": "1 r1 1 cc 1 5 2 5 6\n1 r2 1 dd 2 6 7 2 7 8.25"}
    data = dataset(dist.InMemoryDataset, slots, files, parse_ins_id=True, parse_content=True)
    fields = ["x", "ids", slots[1].mean().name]
    static.default_main_program()._fleet_opt = {"dump_fields_path": "dump", "dump_fields": fields}
    static.Executor().infer_from_dataset(None, data)
    expected = "r1\tcc\tx:2:5,6\tids:1:5\nr2\tdd\tx:2:7,8.25\tids:2:6,7\n"
    assert Path("dump/part-000-00000").read_text() == expected


def test_settings_are_checked(slots):
    with pytest.raises(ValueError, match="int64 or float32, and variable 'h' is float16"):
        dist.QueueDataset().init(use_var=[static.data("h", [None, 1], "float16")])
    with pytest.raises(ValueError, match="batch_size must be"):
        dist.QueueDataset().init(batch_size=0)
    with pytest.raises(TypeError, match="has no setting 'batchsize'"):
        dist.InMemoryDataset().init(batchsize=2)
    with pytest.raises(NotImplementedError, match="does not merge"):
        dist.InMemoryDataset().update_settings(merge_size=2)


class Words(fleet.MultiSlotDataGenerator):
    def generate_sample(self, line):
        *words, label = line.rstrip("\n").split(",")
        return lambda: [None, zip(["words", label], [list(map(int, words)), [0.5]], strict=True)]


def test_a_generator_prints_slots_for_lines_as_they_are_saved(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("\ufeff1,2,y\r\n\r\n3,y"))
    Words().run_from_stdin()
    assert capsys.readouterr().out == "2 1 2 1 0.5\n1 3 1 0.5\n"


def test_a_generator_names_the_line_that_it_fails_on(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("1,y\n\nx,y\n"))
    with pytest.raises(ValueError, match="invalid literal"):
        Words().run_from_stdin()
    assert capsys.readouterr().err == "Words: failed on line 3\n"
    monkeypatch.setattr("sys.stdin", io.StringIO("1,y\n2,z\n"))
    with pytest.raises(ValueError, match=r"has the slots \['words', 'z'\]"):
        Words().run_from_stdin()


def test_a_generator_may_rework_each_batch(capsys):
    class Reversed(fleet.MultiSlotStringDataGenerator):
        def generate_sample(self, line):
            return lambda: ([("word", [word])] for word in "abc")

        def generate_batch(self, samples):
            return lambda: samples[::-1]

    generator = Reversed()
    generator.set_batch(2)
    generator.run_from_memory()
    assert capsys.readouterr().out == "1 b\n1 a\n1 c\n"


def test_a_moving_average_refuses_a_table_that_does_not_opt_out(slots):
    static.nn.sparse_embedding(slots[0], [9, 2], param_attr=umiak.ParamAttr(do_model_average=False))
    static.ExponentialMovingAverage()
    static.nn.sparse_embedding(slots[0], [9, 2])
    with pytest.raises(NotImplementedError, match="embedding table"):
        static.ExponentialMovingAverage()
