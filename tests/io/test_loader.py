import multiprocessing
import os
import random
import threading
import time

import numpy as np
import pytest

import umiak
from tests.processes import python, survivors
from umiak import io, static
from umiak.pir_utils import IrGuard

# From Python 3.12 a fork warns if the process has threads, as OpenMP's are.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
with_and_without_workers = pytest.mark.parametrize("workers", [0, 2])


class Samples(io.Dataset):
    def __init__(self, sample=int, length=7):
        self.sample, self.length = sample, length

    def __getitem__(self, index):
        return self.sample(index)

    def __len__(self):
        return self.length


def values(batches):
    return [batch.tolist() for batch in batches]


@pytest.fixture(autouse=True)
def no_worker_outlives_its_test():
    yield
    assert multiprocessing.active_children() == []


@with_and_without_workers
def test_batches_keep_their_order_and_structure(workers):
    def sample(i):
        time.sleep(0.05 * (i == 0))
        return {"x": (np.full(2, i, "float32"), umiak.to_tensor(i)), "y": i / 2, "text": str(i)}

    loader = io.DataLoader(Samples(sample), batch_size=3, num_workers=workers, places="cpu")
    batches = list(loader())
    assert len(loader) == len(loader()) == 3
    assert [batch["x"][1].tolist() for batch in batches] == [[0, 1, 2], [3, 4, 5], [6]]
    last = batches[-1]
    assert (last["x"][0].dtype, last["x"][0].tolist()) == (umiak.float32, [[6, 6]])
    assert (last["y"].dtype, last["text"]) == (umiak.float64, ["6"])


@pytest.mark.parametrize(
    ("workers", "want"), [(0, [6, 2, 1, 0, 4, 3, 5]), (2, [5, 2, 6, 3, 1, 0, 4])]
)
def test_a_numpy_seed_gives_paddles_shuffle(workers, want):
    np.random.seed(1)
    assert values(io.DataLoader(Samples(), batch_size=7, shuffle=True, num_workers=workers)) == [
        want
    ]


@with_and_without_workers
def test_batching_can_be_replaced_or_left_out(workers):
    custom = {"batch_sampler": [[4, 1], [2]], "collate_fn": lambda batch: np.array(sum(batch))}
    assert values(io.DataLoader(Samples(), num_workers=workers, **custom)) == [5, 2]
    single = io.DataLoader(Samples(np.arange, 3), batch_size=None, num_workers=workers)
    assert values(single) == [[], [0], [0, 1]]
    assert list(io.DataLoader([], num_workers=workers)) == []


class Shards(io.IterableDataset):
    def __iter__(self):
        info = io.get_worker_info()
        return iter(range(10, 11) if info and info.id == 0 else range(5))


@pytest.mark.parametrize(
    ("workers", "drop_last", "want"),
    [
        (0, False, [[0, 1], [2, 3], [4]]),
        (2, False, [[10], [0, 1], [2, 3], [4]]),
        (2, True, [[0, 1], [2, 3]]),
    ],
)
def test_each_worker_reads_a_stream_to_its_end(workers, drop_last, want):
    options = {"num_workers": workers, "drop_last": drop_last, "persistent_workers": True}
    loader = io.DataLoader(Shards(), batch_size=2, **options)
    assert values(loader) == values(loader) == want


@pytest.mark.parametrize("persistent", [False, True])
def test_draws_differ_by_worker_and_epoch_and_follow_the_seed(persistent):
    noise = Samples(
        lambda i: np.array([np.random.rand(), random.random(), float(umiak.rand([], "float64"))]), 4
    )

    def two_epochs():
        np.random.seed(5)
        loader = io.DataLoader(noise, num_workers=2, persistent_workers=persistent)
        return np.ravel([values(loader), values(loader)]).tolist()

    assert len(set(two_epochs())) == 24 and two_epochs() == two_epochs()


def test_persistent_workers_are_initialised_once():
    calls = []
    dataset = Samples(lambda i: np.array([os.getpid(), *calls]), 2)
    options = {"worker_init_fn": calls.append, "persistent_workers": True}
    loader = io.DataLoader(dataset, batch_size=None, num_workers=2, **options)
    first = values(loader)
    assert values(loader) == first and [sample[1:] for sample in first] == [[0], [1]]


def test_workers_compute_after_the_parent_used_its_threads():
    def product(_):
        return (umiak.ones([300, 300]) @ umiak.ones([300, 300])).exp().isinf().sum()

    product(0)
    assert values(io.DataLoader(Samples(product, 2), num_workers=2, timeout=30)) == [[90_000]] * 2


def test_tasks_and_batches_may_exceed_a_pipe():
    loader = io.DataLoader(range(600_000), batch_size=200_000, num_workers=1, timeout=30)
    assert sum(int(batch.sum()) for batch in loader) == sum(range(600_000))


@pytest.mark.parametrize("persistent", [False, True])
def test_a_loader_can_be_abandoned_nested_and_restarted(persistent):
    loader = io.DataLoader(Samples(), batch_size=4, num_workers=2, persistent_workers=persistent)
    assert next(iter(loader)).tolist() == [0, 1, 2, 3]
    assert multiprocessing.active_children() == []
    assert [values(loader) for _ in loader] == [[[0, 1, 2, 3], [4, 5, 6]]] * 2


@with_and_without_workers
def test_a_datasets_exception_arrives_in_its_turn(workers):
    epoch = iter(io.DataLoader(Samples(lambda i: 1 // (1 - i)), num_workers=workers))
    assert next(epoch).tolist() == [1]
    with pytest.raises(ZeroDivisionError) as caught:
        next(epoch)
    assert not workers or "in <lambda>" in str(caught.value.__cause__)


def unpicklable_error(_):
    raise KeyError(threading.Lock())


def die_while_another_is_busy(i):
    return os.kill(os.getpid(), 9) if i == 1 else time.sleep(600)


def exit_and_leave_a_thread(i):
    threading.Thread(target=time.sleep, args=(600,)).start()
    raise SystemExit(3)


@pytest.mark.parametrize(
    ("sample", "options", "error", "message"),
    [
        (die_while_another_is_busy, {}, RuntimeError, "worker 1 ended with signal 9"),
        (exit_and_leave_a_thread, {}, RuntimeError, r"stopped by SystemExit\(3\)"),
        (lambda i: os._exit(3), {}, RuntimeError, "exit status 3"),
        (lambda i: time.sleep(600), {"timeout": 0.05}, TimeoutError, "no batch in 0.05 seconds"),
        (unpicklable_error, {}, RuntimeError, "KeyError: <unlocked"),
        (lambda i: threading.Lock(), {"collate_fn": list}, TypeError, "pickle"),
        (lambda i: next(iter(())), {}, RuntimeError, "StopIteration"),
        (int, {"worker_init_fn": lambda i: 1 / 0}, ZeroDivisionError, "division"),
        (np.ones, {"batch_size": 2}, ValueError, r"shape differs in a batch: \[\(0,\), \(1,\)\]"),
        (lambda i: None, {}, TypeError, "cannot make a batch of NoneType"),
    ],
)
def test_a_workers_failure_is_passed_on(sample, options, error, message):
    with pytest.raises(error, match=message):
        list(io.DataLoader(Samples(sample), num_workers=2, **options))


@pytest.mark.parametrize("moment", ["before a reply", "amid a reply", "amid a task"])
def test_a_dead_worker_is_seen_though_its_child_holds_the_pipe(moment):
    source = f"""
import os, socket, umiak
alive, parent = os.pipe()
def die(*_):
    if not os.fork():
        os.close(parent)
        os.read(alive, 1)
        os._exit(0)
    os.kill(os.getpid(), 9)
def start(_):
    if {moment!r} != "amid a reply":
        die()
    socket.socket.sendall = lambda pipe, data: pipe.send(data) if len(data) == 8 else die()
tasks = [[0] * (1 << 21 if {moment!r} == "amid a task" else 1)] * 2
list(umiak.io.DataLoader([0], batch_sampler=tasks, num_workers=1, worker_init_fn=start))
"""
    assert "worker 0 ended with signal 9" in python("-c", source).stderr


def test_a_worker_that_holds_the_gil_ends_with_its_parent():
    source = """
import ctypes, os, umiak
def start(_):
    print(os.getpid(), flush=True)
    os.close(1), os.close(2)
    os.kill(os.getppid(), 9)
    ctypes.PyDLL(None).sleep(600)
list(umiak.io.DataLoader([0], num_workers=1, worker_init_fn=start))
"""
    assert survivors([int(python("-c", source).stdout)]) == []


def test_workers_outlive_the_thread_that_started_them():
    loader = io.DataLoader(range(4), num_workers=1, persistent_workers=True)
    (thread := threading.Thread(target=list, args=(loader,))).start()
    thread.join()
    assert [batch.item() for batch in loader] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "loop",
    [
        "umiak.io.DataLoader(range(99), num_workers=1)",
        "umiak.reader.buffered(lambda: range(99), 2)()",
        "umiak.reader.xmap_readers(int, lambda: range(99), 1, 2)()",
    ],
)
def test_a_fork_does_not_wait_for_its_parents_workers(loop):
    source = f"""
import os, sys, umiak
next(samples := iter({loop}))
if os.fork():
    os.wait()
    print(len(list(samples)))
else:
    try:
        list(samples)
    except RuntimeError as error:
        print(error, file=sys.stderr)
    os._exit(0)
"""
    done = python("-c", source)
    assert (done.stdout, "cannot go on with its parent's loop" in done.stderr) == ("98\n", True)


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_workers_end_quietly_with_their_parent(ending):
    source = f"""
import os, umiak
epoch = iter(umiak.io.DataLoader(range(99), num_workers=2))
next(epoch)
{ending}
"""
    # This returns only once every process that holds the pipes has gone.
    assert python("-c", source).stderr == ""


@with_and_without_workers
@pytest.mark.parametrize("return_list", [True, False])
def test_batches_feed_a_program(workers, return_list):
    dataset = io.TensorDataset([umiak.arange(4, dtype="float32")])
    with IrGuard(), static.program_guard(static.Program()):
        x = static.data("x", [None])
        total, sums = x.sum(), []
        for batch in io.DataLoader(dataset, [x], None, return_list, None, 2, num_workers=workers):
            feed = {"x": batch[0]} if return_list else batch
            sums += static.Executor().run(feed=feed, fetch_list=[total])
    assert sums == [1, 5]
