"""A layer that was made eagerly and is trained in a program is saved with that program."""

import gc

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs, started
from umiak import fluid, nn, static

FEED = {"x": np.arange(12, dtype="float32").reshape(4, 3) ** 2}


class Run:
    """Only the program and its optimizer outlive the constructor."""

    def __init__(self, seed, steps_before):
        umiak.seed(seed)
        self.scope = static.Scope()
        with umiak.utils.unique_name.guard():
            net = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1D(3).eval(), nn.Linear(3, 1))
            net[0].bias.stop_gradient = True
            net[0].bias.set_value(umiak.rand([3]))
            net.register_buffer("gain", umiak.rand([3]))
            adam = umiak.optimizer.Adam(0.1, parameters=net[2].parameters())
            for _ in range(steps_before):
                net(umiak.rand([4, 3])).square().mean().backward()
                adam.step()
            self.names = {parameter.name for parameter in net.parameters()}
            with fresh_programs():
                self.program = static.default_main_program()
                self.x = static.data("x", [4, 3])
                self.y = net(self.x * net.gain)
                self.loss = (self.y - 1).square().mean()
                adam.minimize(self.loss)
                self.startup = static.default_startup_program()
        self.executor = static.Executor()
        self.executor.run(self.startup, scope=self.scope)
        self.testing = self.program.clone(for_test=True)

    def losses(self):
        programs = self.program, self.program, self.testing
        return [self.executor.run(x, FEED, [self.loss], scope=self.scope)[0] for x in programs]

    def within(self, act, path):
        gc.collect()
        with static.scope_guard(self.scope):
            act(self.executor, str(path), self.program)


def by_state(read):
    return lambda _, path, program: static.set_program_state(program, read(path))


KINDS = {
    "static": (lambda _, path, x: static.save(x, path), lambda _, path, x: static.load(x, path)),
    "state": (lambda _, path, x: static.save(x, path), by_state(static.load_program_state)),
    "files": (fluid.io.save_persistables, fluid.io.load_persistables),
    "vars": (
        lambda *arguments: static.save_vars(*arguments, predicate=fluid.io.is_persistable),
        lambda *arguments: static.load_vars(*arguments, predicate=fluid.io.is_persistable),
    ),
    "one file": (
        lambda *arguments: fluid.io.save_persistables(*arguments, "all"),
        lambda *arguments: fluid.io.load_persistables(*arguments, "all"),
    ),
    "folder": (fluid.io.save_persistables, lambda _, path, x: fluid.io.load(x, path)),
    "folder's state": (fluid.io.save_persistables, by_state(fluid.io.load_program_state)),
}


@pytest.mark.parametrize("steps_before", [0, 2])
@pytest.mark.parametrize(("save", "load"), KINDS.values(), ids=KINDS)
def test_training_resumes_in_another_run(save, load, steps_before, tmp_path):
    first, second = Run(0, steps_before), Run(1, steps_before)
    first.losses()
    first.within(save, tmp_path / "saved")
    second.within(load, tmp_path / "saved")
    assert second.losses() == first.losses()


def test_the_weights_lie_among_the_parameters_under_their_names(tmp_path):
    run = Run(0, 1)
    run.within(KINDS["static"][0], tmp_path / "saved")
    run.within(fluid.io.save_params, tmp_path / "folder")
    assert umiak.load(tmp_path / "saved.pdparams").keys() == run.names
    assert {file.name for file in (tmp_path / "folder").iterdir()} == run.names


def test_a_file_without_them_is_refused(tmp_path):
    umiak.save({}, tmp_path / "saved.pdparams")
    with pytest.raises(AssertionError, match="has no value for .*linear_0.w_0"):
        Run(0, 0).within(KINDS["static"][1], tmp_path / "saved")


def test_an_inference_model_has_the_trained_weights(tmp_path):
    run = Run(0, 0)
    run.losses()
    with static.scope_guard(run.scope):
        static.save_inference_model(tmp_path / "m", run.x, run.y, run.executor, program=run.program)
        (want,) = run.executor.run(run.testing, FEED, [run.y])
    np.testing.assert_allclose(umiak.jit.load(tmp_path / "m")(FEED["x"]).numpy(), want, rtol=1e-4)


def test_two_tensors_of_one_name_are_refused(tmp_path):
    layers = []
    for _ in range(2):
        with umiak.utils.unique_name.guard():
            layers.append(nn.Linear(1, 1))
    with fresh_programs(), pytest.raises(ValueError, match="two tensors named 'linear_0"):
        nn.Sequential(*layers)(static.data("x", [1, 1]))
        static.save(static.default_main_program(), tmp_path / "saved")


def test_a_trained_tensor_is_saved_and_an_input_is_not(tmp_path):
    weight, given = (umiak.to_tensor([1.0], stop_gradient=False) for _ in range(2))
    weight.name, given.name = "weight", "given"
    with fresh_programs():
        umiak.optimizer.SGD(1.0, [weight]).minimize((weight * given).sum())
        started().run()
        static.save(static.default_main_program(), tmp_path / "saved")
    assert umiak.load(tmp_path / "saved.pdparams", return_numpy=True) == {"weight": [0]}


def test_a_model_in_static_mode_loads_into_its_eager_network(tmp_path):
    source, target = nn.Linear(1, 1), nn.Linear(1, 1)
    umiak.Model(source).save(tmp_path / "saved")
    with fresh_programs():
        model = umiak.Model(target, [static.InputSpec([1, 1])])
        model.prepare()
        model.load(tmp_path / "saved")
    assert target.weight.item() == source.weight.item()
