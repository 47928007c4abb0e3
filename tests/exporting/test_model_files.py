"""A load takes, and a save replaces, one model's files and no others."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs, started
from umiak import fluid, inference, jit, nn, static

SPEC = [static.InputSpec([None, 2])]


def plain(value):
    with umiak.utils.unique_name.guard():
        return nn.Linear(2, 1, nn.initializer.Constant(value / 2))


class Decoder(nn.Layer):
    def __init__(self, value):
        super().__init__()
        self.linear = plain(value)

    @jit.to_static(input_spec=SPEC)
    def forward(self, x):
        return self.linear(x * TABLES[0])

    @jit.to_static(input_spec=SPEC)
    def decode(self, x):
        return self.linear(x * TABLES[1])


TABLES = [umiak.ones([2]), -umiak.ones([2])]


def result(function):
    return function(umiak.ones([1, 2])).item()


def strip_notes(prefix):
    """Leaves the files as Paddle or umiak 0.1 writes them."""
    for file in Path(prefix).parent.glob("*.json"):
        program = json.loads(file.read_bytes())
        program.pop("umiak", None)
        file.write_text(json.dumps(program))


def files(prefix):
    return {file.name: file.read_bytes() for file in Path(prefix).parent.iterdir()}


each_writer = pytest.mark.parametrize("alter", [str, strip_notes], ids=["noted", "without notes"])


@each_writer
def test_methods_share_weights_and_keep_their_own_constants(alter, prefix):
    jit.save(Decoder(3), prefix)
    alter(prefix)
    for _ in range(3):
        loaded = jit.load(prefix)
        assert (result(loaded), result(loaded.decode), len(loaded.parameters())) == (3, -3, 4)
        jit.save(loaded, prefix)


@each_writer
def test_a_model_is_exported_over_its_old_methods(alter, prefix):
    jit.save(Decoder(1), prefix)
    alter(prefix)
    jit.save(Decoder(2), prefix)
    assert result(jit.load(prefix).decode) == -2


@each_writer
def test_an_old_method_is_not_loaded(alter, prefix):
    jit.save(Decoder(1), prefix)
    alter(prefix)
    jit.save(plain(2), prefix, SPEC)
    assert not hasattr(jit.load(prefix), "decode")
    # Without a note it might be a neighbour.
    assert ("model.decode.json" in files(prefix)) == (alter is strip_notes)


def test_an_old_forward_is_not_loaded(prefix):
    jit.save(Decoder(1), prefix)
    jit.save(Decoder(2), prefix, skip_forward=True)
    assert sorted(files(prefix)) == ["model.decode.json", "model.decode.pdiparams"]
    assert result(jit.load(prefix).decode) == -2


@each_writer
def test_a_neighbour_is_no_method(alter, prefix):
    jit.save(plain(1), f"{prefix}.decode", SPEC)
    jit.save(plain(2), prefix, SPEC)
    alter(prefix)
    before = files(prefix)
    with pytest.raises(ValueError, match="would overwrite the model .*model.decode"):
        jit.save(Decoder(3), prefix)
    assert files(prefix) == before and not hasattr(jit.load(prefix), "decode")
    jit.save(jit.load(prefix), prefix)
    assert (result(jit.load(f"{prefix}.decode")), result(jit.load(prefix))) == (1, 2)


def test_a_neighbour_alone_is_not_the_model(prefix):
    jit.save(plain(1), f"{prefix}.best", SPEC)
    with pytest.raises(ValueError, match="there is no model here"):
        jit.load(prefix)


@each_writer
def test_a_new_models_method_spares_a_neighbour(alter, prefix):
    jit.save(plain(1), f"{prefix}.decode", SPEC)
    alter(prefix)
    with pytest.raises(ValueError, match="would overwrite the model .*model.decode"):
        jit.save(Decoder(2), prefix)


def test_a_method_is_not_overwritten_as_a_model(prefix):
    jit.save(Decoder(1), prefix)
    before = files(prefix)
    with pytest.raises(ValueError, match="is the method 'decode' of the model"):
        jit.save(plain(2), f"{prefix}.decode", SPEC)
    assert files(prefix) == before


def test_a_program_without_a_suffix_takes_no_neighbours_parameters(prefix):
    jit.save(plain(1), prefix, SPEC)
    jit.save(plain(2), f"{prefix}.best", SPEC)
    os.rename(f"{prefix}.best.json", f"{prefix}.best")
    assert result(jit.load(f"{prefix}.best")) == 2


def save_from_fluid(value, save):
    with fresh_programs():
        x, weight = static.data("x", [-1, 2]), nn.initializer.Constant(value / 2)
        save(x, fluid.layers.fc(x, 1, param_attr=weight), started())


def save_protobuf(value, prefix):
    save_from_fluid(value, lambda *parts: static.save_inference_model(prefix, *parts))


def test_a_program_in_the_other_form_goes_and_settings_stay(prefix):
    jit.save(Decoder(1), prefix)
    save_protobuf(2, prefix)
    assert sorted(files(prefix)) == ["model.pdiparams", "model.pdmodel"]
    Path(f"{prefix}.json").write_text('{"labels": 3}')
    save_protobuf(3, prefix)
    assert result(jit.load(prefix)) == 3 and files(prefix)["model.json"] == b'{"labels": 3}'
    jit.save(plain(4), prefix, SPEC)
    assert sorted(files(prefix)) == ["model.json", "model.pdiparams"]


def test_notes_on_frozen_parameters_go_with_their_model(prefix):
    save_protobuf(1, prefix)
    umiak.save({"fc_0.w_0": {"stop_gradient": True}}, f"{prefix}.pdiparams.info")
    jit.save(jit.load(prefix), f"{prefix}2")
    save_protobuf(2, prefix)
    frozen = [[x.stop_gradient for x in jit.load(p).parameters()] for p in (prefix, f"{prefix}2")]
    assert frozen == [[False, False], [False, True]]


@pytest.mark.parametrize("names", [["__params__", None], [None, "__params__"]])
def test_a_fluid_model_takes_no_earlier_saves_parameters(names, prefix):
    for value, name in enumerate(names):
        save_from_fluid(
            value,
            lambda x, y, executor, name=name: fluid.io.save_inference_model(
                prefix, ["x"], [y], executor, params_filename=name
            ),
        )
    predictor = inference.create_predictor(inference.Config(prefix))
    assert predictor.run([umiak.ones([1, 2])])[0].item() == 1
    with fresh_programs():
        program, _, targets = fluid.io.load_inference_model(prefix, executor := started())
        assert executor.run(program, {"x": np.ones([1, 2], "float32")}, targets)[0].item() == 1


def test_a_checkpoint_takes_no_earlier_optimizer_state(prefix):
    model = umiak.Model(layer := plain(1))
    model.prepare(umiak.optimizer.Adam(parameters=layer.parameters()), nn.MSELoss())
    model.train_batch([np.ones([1, 2], "float32")], [np.zeros([1, 1], "float32")])
    model.save(prefix)
    assert sorted(files(prefix)) == ["model.pdopt", "model.pdparams"]
    umiak.Model(plain(2)).save(prefix)
    assert sorted(files(prefix)) == ["model.pdparams"]
