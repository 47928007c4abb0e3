import json
import threading

import numpy as np
import pytest

import umiak
from umiak import profiler, static
from umiak.profiler import Profiler, RecordEvent, SortedKeys, SummaryView, make_scheduler


def quiet(**options):
    return Profiler(on_trace_ready=lambda _: None, **options)


def traced(recorded, folder):
    recorded.export(folder / "trace.json")
    return json.loads((folder / "trace.json").read_text())["traceEvents"]


def printed(recorded, capsys, **options):
    """Returns each line's name, with its indent, and its cells."""
    recorded.summary(**options)
    lines = [line.rsplit(maxsplit=6) for line in capsys.readouterr().out.splitlines()[1:]]
    return [(name, cells) for name, *cells in lines]


def test_a_trace_has_ops_and_gradients_within_their_steps(tmp_path):
    x = umiak.to_tensor([1.0], stop_gradient=False)
    with quiet() as recorded:
        for _ in range(2):
            x.tanh().backward()
            recorded.step()
    events = traced(recorded, tmp_path)
    chosen = [e for e in events if e["name"].startswith(("ProfileStep", "tanh"))]
    names = ["ProfileStep#0", "tanh", "tanh_grad", "ProfileStep#1", "tanh", "tanh_grad"]
    assert [event["name"] for event in chosen] == names
    step, _, gradient = chosen[:3]
    assert step["ts"] <= gradient["ts"] < gradient["ts"] + gradient["dur"] <= chosen[3]["ts"]
    assert {(e["ph"], e["tid"]) for e in events} == {("X", threading.get_native_id())}


def test_the_table_counts_calls_and_indents_inner_ops(capsys):
    x = umiak.ones([4, 3])
    with quiet() as recorded:
        for _ in range(3):
            umiak.roll(x, 1, 0)
    rows = printed(recorded, capsys, views=SummaryView.OperatorView)
    assert {name: cells[0] for name, cells in rows} == {
        "roll": "3",
        "  narrow": "6",
        "  concat": "3",
    }
    rows = printed(recorded, capsys, views=[SummaryView.OperatorView], op_detail=False)
    assert [name for name, _ in rows] == ["roll"]


@pytest.mark.parametrize(("key", "column"), list(zip(SortedKeys, range(1, 5), strict=False)))
def test_the_table_is_sorted_by_its_key(capsys, key, column):
    with quiet() as recorded:
        for size in (1, 1000, 100_000):
            umiak.ones([size]).exp().sum()
    rows = printed(recorded, capsys, sorted_by=key, time_unit="ns", views=SummaryView.OperatorView)
    figures = [float(cells[column]) for name, cells in rows if not name.startswith(" ")]
    assert len(figures) == 3
    assert figures == sorted(figures, reverse=key is not SortedKeys.CPUMin)


def test_units_scale_the_figures(capsys):
    with quiet() as recorded, RecordEvent("own"):
        umiak.ones([1000])
    nanoseconds, microseconds = (
        float(printed(recorded, capsys, time_unit=unit, views=SummaryView.UDFView)[0][1][1])
        for unit in ("ns", "us")
    )
    assert nanoseconds == pytest.approx(1000 * microseconds)


def test_shapes_are_recorded_on_request(tmp_path):
    x, y = umiak.ones([2, 3]), umiak.ones([3], "float32")
    for wanted, arguments in [(True, {"inputs": "float32[2, 3], float32[3]"}), (False, {})]:
        with quiet(record_shapes=wanted) as recorded:
            x @ y
        assert [event["args"] for event in traced(recorded, tmp_path)] == [arguments]


def test_a_schedule_has_paddles_states():
    schedule = make_scheduler(closed=1, ready=1, record=2, repeat=2, skip_first=1)
    assert [schedule(step).value for step in range(12)] == [0, 0, 1, 2, 3, 0, 1, 2, 3, 0, 0, 0]


@pytest.mark.parametrize(
    ("schedule", "traces"),
    [
        (None, [[0, 1, 2, 3, 4, 5]]),
        ((0, 2), [[0, 1]]),
        ((2, 5), [[2, 3, 4]]),
        (make_scheduler(closed=1, ready=0, record=2), [[1, 2], [4, 5]]),
        (make_scheduler(closed=0, ready=0, record=4), [[0, 1, 2, 3], [4, 5]]),
    ],
)
def test_each_trace_has_the_scheduled_steps(tmp_path, schedule, traces):
    found = []

    def collect(recorded):
        found.append([int(e["name"]) for e in traced(recorded, tmp_path) if e["name"].isdigit()])

    with Profiler(scheduler=schedule, on_trace_ready=collect) as recorded:
        for step in range(6):
            with RecordEvent(str(step)):
                pass
            recorded.step()
    assert found == traces


def test_events_are_marked_in_three_ways_and_keep_any_name(tmp_path):
    marked = RecordEvent('a "function"', profiler.TracerEventType.Forward)(lambda: 7)
    by_hand = RecordEvent("手動")
    with quiet() as recorded, RecordEvent("block"):
        assert marked() == 7
        by_hand.begin()
        by_hand.end()
    assert [(event["name"], event["cat"]) for event in traced(recorded, tmp_path)] == [
        ("block", "PythonUserDefined"),
        ('a "function"', "Forward"),
        ("手動", "PythonUserDefined"),
    ]


def test_threads_get_tables_of_their_own(capsys):
    with quiet() as recorded:
        umiak.ones([2])
        thread = threading.Thread(target=umiak.ones, args=([2],))
        thread.start()
        thread.join()
    recorded.summary(thread_sep=True, views=SummaryView.OperatorView)
    text = capsys.readouterr().out
    assert f"thread {thread.native_id}" in text
    assert f"thread {threading.get_native_id()}" in text


def test_a_programs_operations_are_recorded(tmp_path):
    program = static.Program()
    umiak.enable_static()
    try:
        with static.program_guard(program):
            y = static.data("x", [2]).tanh()
        with quiet() as recorded:
            static.Executor().run(program, {"x": np.ones(2, "float32")}, [y])
    finally:
        umiak.disable_static()
    assert ("tanh", "operation") in {(e["name"], e["cat"]) for e in traced(recorded, tmp_path)}


def test_traces_go_to_a_folder_by_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Profiler():
        umiak.ones([2])
    with Profiler(on_trace_ready=profiler.export_chrome_tracing("a b/c", "worker")):
        pass
    with Profiler(timer_only=True):
        pass
    assert len(list(tmp_path.glob("profiler_log/host_*.paddle_trace.json"))) == 1
    assert len(list(tmp_path.glob("a b/c/worker_time_*.paddle_trace.json"))) == 1


def test_step_info_covers_the_steps_since_the_last_call():
    with Profiler(timer_only=True) as timer:
        for _ in umiak.io.DataLoader(np.ones((6, 2), "float32"), batch_size=3):
            timer.step(3)
        words = timer.step_info("images").split()
        assert words[::3] == ["reader_cost:", "batch_cost:", "ips:"]
        assert words[-1] == "images/s"
        assert timer.step_info() == ""
        timer.step()
        assert timer.step_info().split()[::3] == ["batch_cost:", "ips:"]


def test_the_overview_shows_loading(capsys):
    with quiet() as recorded:
        for _ in umiak.io.DataLoader(np.ones((6, 2), "float32"), batch_size=3):
            recorded.step()
    calls = {
        name: cells[0] for name, cells in printed(recorded, capsys, views=SummaryView.OverView)
    }
    assert (calls["steps"], calls["loading data"]) == ("2", "2")


def test_one_profiler_records_at_a_time_and_an_error_stops_it(tmp_path):
    with pytest.raises(RuntimeError, match="another profiler"), quiet():
        quiet().start()
    with quiet() as recorded:
        pass
    assert traced(recorded, tmp_path) == []


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: Profiler(profile_memory=True),
        lambda: Profiler(with_flops=True),
        lambda: Profiler(emit_nvtx=True),
        lambda: Profiler(custom_device_types=["npu"]),
        lambda: Profiler().export("trace.pb", "pb"),
        lambda: Profiler().summary(SortedKeys.GPUTotal),
        lambda: Profiler().summary(views=SummaryView.MemoryView),
    ],
)
def test_what_is_not_measured_is_refused(attempt):
    with pytest.raises(NotImplementedError):
        attempt()


def test_a_gpus_own_clock_is_not_read():
    with pytest.warns(UserWarning, match="the host's times"):
        Profiler(targets=[profiler.ProfilerTarget.CPU, profiler.ProfilerTarget.GPU])
