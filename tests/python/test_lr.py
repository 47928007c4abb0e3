import io
import json
from pathlib import Path

import numpy as np
import pytest

import umiak
from tests.python.schedules import CASES, METRICS, rates
from umiak.optimizer import lr

PADDLES = json.loads(Path(__file__).with_name("schedules.json").read_text())


@pytest.mark.parametrize("name", CASES)
def test_rates_are_paddles(name):
    assert rates(CASES[name](lr)) == pytest.approx(PADDLES[name], rel=1e-12, abs=1e-15)


def test_every_schedule_has_a_case():
    assert {type(make(lr)).__name__ for make in CASES.values()} == {*lr.__all__} - {"LRScheduler"}


@pytest.mark.parametrize("name", CASES)
def test_a_schedule_resumes_exactly_from_a_file(name):
    first, second, file = CASES[name](lr), CASES[name](lr), io.BytesIO()
    rates(first, METRICS[:7])
    umiak.save(first.state_dict(), file)
    file.seek(0)
    second.set_state_dict(umiak.load(file))
    assert rates(second, METRICS[7:]) == rates(first, METRICS[7:])


@pytest.mark.parametrize("name", [name for name in CASES if "plateau" not in name])
def test_a_jump_lands_where_steps_do(name):
    stepped, jumped = CASES[name](lr), CASES[name](lr)
    rates(stepped, METRICS[:9])
    jumped.step(stepped.last_epoch)
    assert jumped() == stepped()


def test_last_epoch_continues_the_curve():
    assert lr.CosineAnnealingDecay(1.0, 10, last_epoch=4)() == pytest.approx(0.5)
    assert lr.LinearLR(1.0, 10, 0.5, last_epoch=4)() == pytest.approx(0.75)


def test_warm_restarts_take_fractions_of_an_epoch():
    schedule = lr.CosineAnnealingWarmRestarts(1.0, 1, 3)
    schedule.step(2.5)
    assert (schedule(), schedule.last_epoch) == (pytest.approx(0.5), 2)


def test_one_cycle_ends_at_its_last_rate():
    schedule = lr.OneCycleLR(0.5, 10, phase_pct=0.1, anneal_strategy="linear")
    assert schedule() == 0.5
    schedule.step(10)
    assert schedule() == 0.0001
    with pytest.raises(ValueError, match="at most 10, got 11"):
        schedule.step()


@pytest.mark.parametrize("form", [umiak.to_tensor, np.array])
def test_a_plateau_is_found_in_tensors_and_arrays(form):
    schedule = lr.ReduceOnPlateau(1.0, patience=0)
    assert rates(schedule, [form([2.0])] * 3) == [1, 1, 0.1]
    with pytest.raises(AssertionError, match="size of metrics must be 1, got 2"):
        schedule.step(form([1.0, 2.0]))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: lr.StepDecay(0.1, 2.5), TypeError, "StepDecay: step_size must be an integer"),
        (lambda: lr.StepDecay(0.1, 0), AssertionError, "step_size must be positive"),
        (lambda: lr.MultiStepDecay(0.1, [3, 3]), ValueError, "milestones must be increasing"),
        (lambda: lr.PiecewiseDecay([1], [0.1]), ValueError, "values must be longer"),
        (lambda: lr.LinearWarmup(0.1, 2, 0.5, 0.1), AssertionError, "end_lr must be above"),
        (lambda: lr.CyclicLR(0.1, 0.5, 2, mode="sine"), ValueError, "mode must be one of"),
        (lambda: lr.ReduceOnPlateau(0.1).step("1"), TypeError, "metrics must be a number"),
    ],
)
def test_bad_settings_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()
