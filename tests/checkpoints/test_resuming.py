import os
from pathlib import Path

import numpy as np
import pytest

import umiak
from tests.checkpoints.models import Eager, Static
from tests.processes import ROOT, python
from umiak import static

# Files that users have. A release adds a folder when a layout changes, and never edits one.
SAVED = sorted((Path(__file__).parent / "saved").iterdir())
each_mode = pytest.mark.parametrize("kind", [Eager, Static])
each_writer = pytest.mark.parametrize("folder", SAVED, ids=lambda folder: folder.name)


def losses(run, count):
    return [run.step() for _ in range(count)]


@each_mode
def test_training_resumes_bit_for_bit(kind, tmp_path):
    first, second = kind(umiak), kind(umiak)
    losses(first, 3)
    first.save(tmp_path)
    second.load(tmp_path)
    assert losses(second, 5) == losses(first, 5)


@each_mode
@each_writer
def test_training_resumes_from_kept_files(kind, folder):
    run = kind(umiak)
    run.load(folder)
    assert losses(run, 4) == pytest.approx(losses(kind(umiak), 7)[3:], rel=1e-4)


@each_writer
@pytest.mark.parametrize("protocol", [2, 4])
def test_kept_nested_files_open(folder, protocol):
    got = umiak.load(folder / f"nested{protocol}.pdparams")
    half, (seven, text) = got["tensors"]
    assert (got["epoch"], got["best"], text) == (3, 0.5, "text")
    assert (half.dtype, half.tolist()) == (umiak.bfloat16, [1.5, -2])
    assert (seven.shape, seven.item()) == ([], 7)


def test_static_files_have_the_names_that_paddle_needs(tmp_path):
    Static(umiak).save(tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["static.pdopt", "static.pdparams"]
    for name in os.listdir(tmp_path):
        assert umiak.load(tmp_path / name).keys() == umiak.load(SAVED[0] / name).keys()


def test_program_state_fills_a_new_scope(tmp_path):
    first, second = Static(umiak), Static(umiak)
    losses(first, 2)
    first.save(tmp_path)
    second.scope = static.Scope()
    with static.scope_guard(second.scope):
        state = static.load_program_state(tmp_path / "static.pdparams")
        with pytest.warns(UserWarning, match="the program has no stranger$"):
            static.set_program_state(second.program, {**state, "stranger": np.ones(1)})
    assert losses(second, 3) == losses(first, 3)


@pytest.mark.parametrize("bad", [np.ones(3, "float32"), np.ones(2, "float64")])
def test_a_misfit_changes_no_variable(bad):
    run = Static(umiak)
    state = {"linear_0.w_0": np.zeros((3, 2), "float32"), "linear_0.b_0": bad}
    with static.scope_guard(run.scope), pytest.raises(AssertionError, match="linear_0.b_0 needs"):
        static.set_program_state(run.program, state)
    assert run.step() == Static(umiak).step()


def test_only_a_program_that_trains_needs_optimizer_state(tmp_path):
    run = Static(umiak)
    run.save(tmp_path)
    os.remove(tmp_path / "static.pdopt")
    with pytest.raises(AssertionError, match="static has no value for linear_0.b_0_beta1"):
        run.load(tmp_path)
    with static.scope_guard(static.Scope()):
        static.load(run.program, tmp_path / "static", var_list=["linear_0.b_0"])
        assert static.global_scope().var_names() == ["linear_0.b_0"]
        static.load(run.program.clone(for_test=True), tmp_path / "static")
        assert static.global_scope().find_var("linear_0.w_0") is not None


def test_saving_before_the_startup_program_is_an_error(tmp_path):
    run = Static(umiak)
    run.scope = static.Scope()
    with pytest.raises(ValueError, match="run the startup program first"):
        run.save(tmp_path)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(("renames", "steps"), [(0, 1), (1, 2), (2, 2)])
def test_static_files_agree_wherever_a_save_is_killed(tmp_path, renames, steps):
    run = Static(umiak)
    run.step()
    run.save(tmp_path)
    source = f"""
import os, umiak
from tests.checkpoints.models import Static
run, real, left = Static(umiak), os.replace, iter(range({renames}))
run.step(), run.step()
os.replace = lambda *paths: os.kill(os.getpid(), 9) if next(left, None) is None else real(*paths)
run.save({str(tmp_path)!r})
"""
    assert python("-c", source, cwd=ROOT).returncode == -9
    run.load(tmp_path)
    assert losses(run, 3) == losses(Static(umiak), steps + 3)[steps:]
    run.save(tmp_path)
    assert list(tmp_path.glob(".umiak-saving")) == []
