import os
import re

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs
from tests.scenarios.model_scenarios import Diary, Points, X, Y, prepared
from tests.scenarios.network_scenarios import Mixed
from umiak import callbacks, nn, static


def test_the_bar_redraws_one_line_for_each_epoch(capsys):
    prepared().fit(Points(), batch_size=4, epochs=2, log_freq=2, verbose=1)
    figures = r" - loss: \d\.\d{4} - acc_top1: 0\.\d{4} - acc_top2: 0\.\d{4} - \d+[mu]?s/step *"
    bars = rf"\rstep 2/3 \[={{20}}\.{{10}}\]{figures}\rstep 3/3 \[={{30}}\]{figures}\n"
    assert re.fullmatch(f"Epoch 1/2\n{bars}Epoch 2/2\n{bars}", capsys.readouterr().out)


def test_lines_or_silence(capsys):
    model = prepared(metrics=False)
    model.fit(Points(), Points(), verbose=0)
    loss = model.evaluate(Points(), batch_size=4, log_freq=2)["loss"][0]
    begin, second, last, end = capsys.readouterr().out.splitlines()
    assert (begin, second[:8], end) == ("Eval begin...", "step 2/3", "Eval samples: 10")
    assert last.startswith(f"step 3/3 - loss: {loss:.4f} - ")


def test_a_stream_of_dicts_trains_as_its_dataset_does():
    class Stream(umiak.io.IterableDataset):
        def __iter__(self):
            return ({"y": Points()[i][1], "x": Points()[i][0]} for i in range(10))

    first, second = prepared(), prepared()
    first.fit(Stream(), batch_size=4, epochs=2)
    second.fit(Points(), batch_size=4, epochs=2, shuffle=False)
    assert first.network.weight.tolist() == second.network.weight.tolist()


def test_saving_not_for_training_exports_the_network(tmp_path):
    model = prepared()
    (expected,) = model.predict_batch([X])
    model.save(tmp_path / "net", training=False)
    np.testing.assert_allclose(umiak.jit.load(tmp_path / "net")(X).numpy(), expected, 1e-5, 1e-6)


def test_num_iters_counts_training_batches():
    diary = Diary()
    prepared().fit(Points(), Points(), 4, num_iters=7, callbacks=diary)
    steps = [event[0] for event in diary.events if isinstance(event, list) and len(event) == 3]
    assert steps == [0, 1, 2, 0, 1, 2, 0]


def test_an_evaluation_forgets_earlier_batches():
    model = prepared()
    model.eval_batch(X, Y)
    assert model.evaluate(Points()) == prepared().evaluate(Points())


def test_a_lowered_rate_is_the_one_that_trains():
    watched, stepped = prepared(), prepared()
    plateau = callbacks.ReduceLROnPlateau(factor=0.5, patience=1, min_delta=9)
    watched.fit(Points(), Points(), 10, epochs=3, shuffle=False, callbacks=plateau)
    for rate in (0.1, 0.1, 0.05):
        stepped._optimizer.set_lr(rate)
        stepped.fit(Points(), batch_size=10, shuffle=False)
    assert watched.network.weight.tolist() == stepped.network.weight.tolist()


def test_a_model_that_stopped_early_can_train_again():
    model, diary = prepared(), Diary()
    model.fit(Points(), Points(), epochs=3, callbacks=callbacks.EarlyStopping())
    model.fit(Points(), batch_size=10, epochs=3, callbacks=diary)
    assert diary.events[-1][0] == "epoch 2"


def test_a_misfit_loads_nothing_unless_it_is_skipped(tmp_path):
    source = nn.Linear(4, 3, bias_attr=nn.initializer.Constant(7))
    umiak.Model(source).save(tmp_path / "wide")
    assert os.listdir(tmp_path) == ["wide.pdparams"]
    model, problem = prepared(), r"weight needs float32\[2, 3\], and .*wide.pdparams has float32\[4"
    with pytest.raises(ValueError, match=problem):
        model.load(tmp_path / "wide")
    assert 7 not in model.network.bias.tolist()
    with pytest.warns(UserWarning, match=problem):
        model.load(tmp_path / "wide", skip_mismatch=True)
    assert model.network.bias.tolist() == [7, 7, 7]


def test_static_mode_resumes_and_trains_as_eager_mode_does(tmp_path):
    def build():
        with umiak.utils.unique_name.guard():
            specs = static.InputSpec([None, 2]), static.InputSpec([None, 1], "int64")
            model = umiak.Model(nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1D(3)), *specs)
            rate = umiak.optimizer.lr.StepDecay(0.1, 2)
            momentum = umiak.optimizer.Momentum(rate, parameters=model.parameters())
            model.prepare(momentum, nn.CrossEntropyLoss(), umiak.metric.Accuracy())
        return model

    def go_on(model):
        model.fit(Points(), batch_size=5, epochs=2)
        return model.evaluate(Points(), 5), model.predict(Points(), 4, stack_outputs=True)

    eager = build()
    eager.fit(Points(), batch_size=5, save_dir=tmp_path)
    with fresh_programs():
        model = build()
        model.load(tmp_path / "final")
        measures, outputs = go_on(model)
        model.save(tmp_path / "static")
        assert model.summary()["total_params"] == 21
    want_measures, want_outputs = go_on(eager)
    assert measures == want_measures
    np.testing.assert_array_equal(outputs, want_outputs)
    resumed = build()
    resumed.load(tmp_path / "static")
    np.testing.assert_array_equal(go_on(resumed)[1], go_on(eager)[1])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: umiak.Model(m.network).fit(Points()), AssertionError, "an optimizer and a loss"),
        (lambda m: m.prepare(loss="mse"), TypeError, "loss must be callable"),
        (lambda m: m.prepare(metrics=["acc"]), AssertionError, "needs Metrics, got str"),
        (lambda m: m.prepare(amp_configs="O3"), ValueError, "amp level must be"),
        (lambda m: m.prepare(amp_configs={"levle": 1}), ValueError, "has no setting 'levle'"),
        (lambda m: m.fit(Points(), log_freq=0), ValueError, "log_freq must be"),
        (lambda m: m.evaluate([]), ValueError, "eval_data has no batch"),
        (lambda m: m.save("net", training=False), ValueError, "input_spec does not fit"),
        (lambda m: m.summary(), ValueError, "needs input_size or input"),
        (lambda m: callbacks.EarlyStopping(mode="least"), ValueError, "mode must be auto"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(prepared())


def test_summary_shows_each_layer_and_counts_every_parameter(capsys):
    with umiak.utils.unique_name.guard():
        network = Mixed()
    network.token = network.create_parameter([5])
    assert umiak.summary(network, (None, 3)) == {"total_params": 37, "trainable_params": 31}
    rows = [re.split(r"\s\s+", line.strip()) for line in capsys.readouterr().out.splitlines()[3:7]]
    assert [row[0] for row in rows] == ["Linear-1", "BatchNorm1D-1", "Tanh-1", "Linear-2"]
    assert rows[3][1:] == ["[[1, 3]]", "[1, 2]", "8"]


def test_summary_defaults_to_the_latest_batch(capsys):
    model = prepared()
    model.predict_batch(X)
    model.summary()
    assert "[[2, 2]]" in capsys.readouterr().out


@pytest.mark.parametrize("measure", [umiak.summary, umiak.flops])
def test_measuring_leaves_no_trace_even_if_it_fails(measure):
    network = Mixed()
    network.end.eval()
    measure(network, (2, 3))
    with pytest.raises(ValueError):
        measure(network, (2, 4))
    assert (network.training, network.norm.training, network.end.training) == (True, True, False)
    assert network.norm._variance.tolist() == [1, 1, 1]
    assert not any(layer._forward_post_hooks for layer in network.sublayers())
