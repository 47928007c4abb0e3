import inspect
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import umiak
from tests.programs import in_scope
from umiak import static
from umiak.base import core, dygraph
from umiak.nn.initializer import Assign, Constant


def counter(name="count"):
    return static.create_parameter([1], "float32", name, default_initializer=Constant(0))


def test_unknown_sizes_follow_the_feed(run):
    total = static.data("x", [None, 2]).mean(0)
    for height in (1, 5):
        x = np.arange(height * 2, dtype="float32").reshape(height, 2)
        np.testing.assert_array_equal(run(total.name, x=x)[0], x.mean(0))


def test_a_feed_may_lack_or_add_a_last_axis_of_one(run):
    outputs = static.data("a", [-1, 1], "int64"), static.data("b", [-1], "int64")
    a, b = run(outputs, a=np.arange(3), b=np.arange(3)[:, None])
    assert (a.shape, b.shape) == ((3, 1), (3,))


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({}, r"exp: variable 'x' was not fed, built at .*test_executor.py:\d+"),
        ({"x": np.ones((1, 2))}, "feed: variable 'x' is float32 and was fed float64"),
        ({"x": np.ones((1, 3), "float32")}, r"'x' has shape \[-1, 2\] and was fed \[1, 3\]"),
        ({"exp_0.tmp_0": [1]}, "computed by the program"),
    ],
)
def test_a_wrong_feed_is_named(feed, message, run):
    static.data("x", [None, 2]).exp()
    with pytest.raises(ValueError, match=message):
        run(**feed)


def test_an_unknown_feed_warns_and_an_unknown_fetch_raises(run):
    with pytest.warns(UserWarning, match="no variable 'typo'"):
        run(typo=[1])
    with pytest.raises(ValueError, match="cannot fetch 'typo'"):
        run("typo")


def test_a_variable_that_was_never_initialised_is_named(run):
    with pytest.raises(ValueError, match="exp: variable 'count' is not initialised"):
        run(counter().exp())


def test_a_failed_run_names_the_line_and_leaves_the_scope(start, run):
    count = counter()
    with umiak.no_grad():
        count.add_(umiak.ones([1]))
    line = inspect.currentframe().f_lineno + 1
    umiak.gather(count, static.data("index", [1], "int64"))
    start()
    run(index=[0])
    with pytest.raises(
        IndexError, match=rf"gather: index 7 .* count, index.*executor.py:{line}\]$"
    ):
        run(index=[7])
    assert in_scope("count").tolist() == [1]


def test_pruning_skips_what_is_not_fetched():
    wanted = static.data("x", [1]) + 1
    static.data("unfed", [1]).exp()
    assert static.Executor().run(feed={"x": [1]}, fetch_list=wanted, use_prune=True) == [2]


def test_scopes_hold_their_own_values(start, run):
    count = counter()
    start()
    count.set_value(np.float32([5]))
    with static.scope_guard(static.Scope()):
        start()
        assert run(count) == [0]
    assert run(count) == [5]


def test_fetches_do_not_alias_or_anticipate_parameters(start, run):
    weight = static.create_parameter([2], "float32", default_initializer=Assign([1, 2]))
    view = weight[:1]
    umiak.optimizer.SGD(1.0).minimize(weight.sum())
    for _ in range(2):
        start()
        before, after = run([view, weight])
        assert (before.tolist(), after.tolist()) == ([1], [0, 1])
        after[:] = 9
        assert in_scope(weight.name).tolist() == [0, 1]


def test_lod_passes_from_feed_to_fetch():
    out = static.nn.fc(static.nn.embedding(static.data("ids", [None], "int64"), [5, 3]), 2).tanh()
    ids = core.LoDTensor()
    ids.set(np.array([1, 4, 2]), core.CPUPlace())
    ids.set_lod([[0, 1, 3]])
    executor = static.Executor()
    executor.run(static.default_startup_program())
    (result,) = executor.run(feed={"ids": ids}, fetch_list=[out], return_numpy=False)
    assert (result.lod(), result.shape()) == ([[0, 1, 3]], [3, 2])


def test_values_are_freed_at_their_last_use(run):
    x = umiak.ones([1 << 18])
    for _ in range(50):
        x = x + 1
    umiak._core.release_cache()
    assert run(x.sum()) == [51 << 18]
    assert umiak._core.memory_stats()["cached"] < 5 << 20


def test_threads_run_one_program_at_once():
    x = static.data("x", [None])
    out, program = (x * x).sum(), static.default_main_program()

    def work(size):
        return static.Executor().run(program, {"x": np.ones(size, "float32")}, [out])[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(1000, 90_000, 1000))) == list(range(1000, 90_000, 1000))


def test_a_signal_stops_an_endless_loop(run):
    def interrupt(*_):
        raise TimeoutError

    static.nn.while_loop(lambda i: i > -1, lambda i: i + 1, [umiak.zeros([], "int64")])
    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
    try:
        with pytest.raises(TimeoutError):
            run()
    finally:
        signal.signal(signal.SIGVTALRM, before)


def test_an_eager_layer_runs_and_trains_in_a_program(run):
    with dygraph.guard():
        layer = umiak.nn.Linear(2, 1, Constant(1))
    loss = layer(static.data("x", [1, 2])).sum()
    umiak.optimizer.SGD(1.0, layer.parameters()).minimize(loss)
    assert run(loss, x=[[1, 2]]) == [3]
    assert layer.weight.tolist() == [[0], [-1]]


def test_a_gradient_that_is_none_cannot_be_fetched(run):
    with pytest.raises(TypeError, match="got NoneType"):
        run([umiak.ones([1]), None])
