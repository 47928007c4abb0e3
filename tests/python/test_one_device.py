"""Programs written for accelerators or several processes, on one CPU process."""

import pytest

import umiak
from umiak import amp, distributed, nn


def train(step):
    umiak.seed(0)
    model = nn.Linear(3, 1)
    optimizer = umiak.optimizer.SGD(0.1, model.parameters())
    for _ in range(2):
        step(model, optimizer, umiak.ones([2, 3]))
        optimizer.clear_grad()
    return model.weight.tolist()


def plain_step(model, optimizer, x):
    model(x).square().mean().backward()
    optimizer.step()


@pytest.mark.cpu_only
@pytest.mark.parametrize("minimize", [False, True])
def test_mixed_precision_warns_and_trains_as_without_it(minimize):
    def step(model, optimizer, x):
        model, optimizer = amp.decorate(model, optimizer, level="O2")
        scaler = amp.GradScaler(init_loss_scaling=1024)
        with amp.auto_cast(level="O2"):
            scaled = scaler.scale(model(x).square().mean())
        scaled.backward()
        scaler.minimize(optimizer, scaled) if minimize else scaler.step(optimizer)
        scaler.update()

    with pytest.warns(UserWarning, match="no effect on the CPU") as caught:
        assert train(step) == train(plain_step)
    assert {warning.filename for warning in caught} == {__file__}
    with pytest.raises(ValueError, match="level must be"), amp.auto_cast(level="O3"):
        pass


def test_data_parallel_trains_its_layer_and_keeps_its_keys():
    distributed.init_parallel_env()
    wrapped = train(lambda model, *rest: plain_step(umiak.DataParallel(model), *rest))
    assert wrapped == train(plain_step)
    source, model = nn.Linear(2, 2), umiak.DataParallel(nn.Linear(2, 2))
    assert model.set_state_dict(source.state_dict()) == ([], [])
    assert model._layers.weight.tolist() == source.weight.tolist()


def test_collectives_over_one_process_give_its_tensor():
    x, parts = umiak.to_tensor([1, 2]), []
    distributed.all_reduce(x, distributed.ReduceOp.MAX)
    distributed.all_gather(parts, x)
    assert [x.tolist(), *(part.tolist() for part in parts)] == [[1, 2], [1, 2]]
    assert (distributed.ParallelEnv().local_rank, distributed.get_world_size()) == (0, 1)


@pytest.mark.parametrize("call", ["get_rank", "init_parallel_env", "barrier", "ParallelEnv"])
def test_being_one_of_several_trainers_without_mpi_is_refused(monkeypatch, call):
    monkeypatch.setattr(umiak._collective.group, "_groups", [])
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "4")
    with pytest.raises(RuntimeError, match="one of 4 trainers"):
        getattr(distributed, call)()
