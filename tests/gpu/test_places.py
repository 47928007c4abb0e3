"""Where tensors lie, and how they move."""

import threading

import numpy as np
import pytest

import umiak
from tests.gpu.comparing import real_only
from umiak import nn, static
from umiak.io import DataLoader, TensorDataset
from umiak.nn import functional as F
from umiak.pir_utils import IrGuard as static_mode


def on_gpu(*tensors):
    return [tensor.place.is_gpu_place() for tensor in tensors]


@pytest.fixture(params=["cpu", "gpu"])
def any_default(request):
    umiak.set_device(request.param)
    yield request.param
    umiak.set_device("gpu")


def test_every_way_of_naming_a_place_is_honoured(any_default):
    x = umiak.to_tensor([1.0, 2.0])
    assert on_gpu(x) == [any_default == "gpu"]
    there = [x.cuda(), x.to("gpu:0"), x.to(x.cuda()), umiak.to_tensor(x, place=umiak.CUDAPlace(0))]
    there += [umiak.ones([2], device="gpu") * x, umiak.ones_like(x, device="gpu") * x]
    here = [x.cpu(), x.to("cpu"), umiak.to_tensor([1.0, 2.0], place="cpu")]
    assert on_gpu(*there, *here) == [True] * 6 + [False] * 3
    assert all(tensor.tolist() == [1, 2] for tensor in there + here)
    assert "place=Place(gpu:0)" in repr(x.cuda())


def test_results_lie_beside_their_inputs_whatever_the_default(any_default):
    for place in ("cpu", "gpu"):
        x = umiak.to_tensor([[1.0, 2.0], [3.0, 4.0]], place=place, stop_gradient=False)
        y = F.pad(x[[1, 0]].tril().roll(1), [1, 1]).clip(0, 3)
        y[0, 0] = 2
        y.sum().backward()
        assert on_gpu(y, x.grad, F.one_hot(x.argmax(), 4)) == [place == "gpu"] * 3


def test_an_op_on_both_runs_on_the_gpu_and_returns_each_gradient_home(any_default):
    x, y = (umiak.to_tensor([2.0, 3.0], place=p, stop_gradient=False) for p in ("cpu", "gpu"))
    y.register_hook(lambda grad: grad.cpu())
    product = x * y * np.array([1, 10], "float32")
    product.backward(umiak.to_tensor([1.0, 1.0], place="cpu"))
    assert on_gpu(product, x.grad, y.grad) == [True, False, True]
    assert x.grad.tolist() == y.grad.tolist() == [2, 30]


def test_a_write_leaves_its_target_where_it_is():
    x = umiak.zeros([3]).cpu()
    x[umiak.to_tensor([0, 2])] = umiak.to_tensor([5.0, 6.0])
    x.add_(umiak.ones([3]))
    assert (on_gpu(x), x.tolist()) == ([False], [6, 1, 7])


def test_pinned_memory_may_be_changed_once_it_has_been_copied():
    pinned = umiak.arange(1_000_000).pin_memory()
    assert pinned.place == umiak.CUDAPinnedPlace()
    assert pinned.place.is_cuda_pinned_place()
    copy = pinned.cuda(blocking=False)
    pinned[:] = 0
    assert (copy[-1].item(), pinned[-1].item(), (pinned + 1)[0].item()) == (999_999, 0, 1)


def test_an_optimizer_follows_its_layer():
    def train(places):
        umiak.seed(0)
        layer = nn.Linear(3, 2)
        optimizer = umiak.optimizer.Adam(0.1, parameters=layer.parameters())
        for place in places:
            layer.to(place)(umiak.to_tensor([1.0, 2.0, 3.0], place=place)).square().sum().backward()
            optimizer.step()
            optimizer.clear_grad()
        return layer.weight.numpy()

    np.testing.assert_allclose(train(["gpu", "cpu", "gpu"]), train(["cpu"] * 3), 1e-5)


def test_one_program_trains_on_either_executor(any_default):
    main, startup = static.Program(), static.Program()
    with static_mode(), static.program_guard(main, startup):
        loss = static.nn.fc(static.data("x", [None, 3]), 2).square().mean()
        umiak.optimizer.Adam(0.1).minimize(loss)

    def train(places):
        umiak.seed(0)
        scope, feed = static.Scope(), {"x": np.eye(3, dtype="float32")}
        static.Executor("cpu").run(startup, scope=scope)
        for place in places:
            (result,) = static.Executor(place).run(
                main, feed, [loss], scope=scope, return_numpy=False
            )
            assert result._place().is_gpu_place() == (place == "gpu")
        return np.array(result)

    np.testing.assert_allclose(train(["gpu", "cpu", "gpu", "gpu"]), train(["cpu"] * 4), 1e-5)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_loader_delivers_to_the_current_device(workers):
    data = TensorDataset([umiak.arange(6).cpu()])
    batches = [batch for (batch,) in DataLoader(data, batch_size=3, num_workers=workers)]
    assert (on_gpu(*batches), batches[1].tolist()) == ([True, True], [3, 4, 5])
    assert on_gpu(*next(iter(DataLoader(data, places="cpu")))) == [False]


def test_dlpack_shares_gpu_memory():
    x = umiak.arange(6).reshape([2, 3])
    assert x.__dlpack_device__() == (2, 0)
    for twin in (umiak.from_dlpack(x.T), umiak.from_dlpack(umiak.to_dlpack(x.T))):
        twin[2, 0] += 10
    assert x.tolist() == [[0, 1, 22], [3, 4, 5]]
    assert on_gpu(twin, umiak.from_dlpack(x, device="cpu")) == [True, False]


def test_dlpack_copies_to_the_host_when_asked():
    assert np.from_dlpack(umiak.ones([3]), device="cpu").tolist() == [1, 1, 1]
    with pytest.raises(BufferError, match="only be copied"):
        np.from_dlpack(umiak.ones([3]), device="cpu", copy=False)


@real_only
def test_dlpack_orders_the_work_of_pytorchs_streams():
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        ours = umiak.ones([4096, 4096]) @ umiak.ones([4096, 4096])
        theirs = torch.from_dlpack(ours) @ torch.ones(4096, 4096, device="cuda")
        assert umiak.from_dlpack(theirs).min().item() == 4096**2


def test_threads_share_the_gpu():
    totals = {}

    def work(number):
        x = umiak.full([64, 64], number, "float32")
        totals[number] = sum((x @ umiak.eye(64)).sum().item() for _ in range(20))

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {number: 20 * 64 * 64 * number for number in range(4)}


def test_a_process_uses_one_gpu():
    count = umiak.device.cuda.device_count()
    x = umiak.ones([1])
    with pytest.raises(ValueError, match=f"no gpu:{count} among {count} GPU"):
        umiak.CUDAPlace(count)
    with pytest.raises(ValueError, match="computes on one GPU" if count > 1 else "no gpu:1"):
        x.cuda(1)


def test_core_answers_what_a_trainer_asks_of_a_gpu():
    core, cuda = umiak.base.core, umiak.device.cuda
    states, first = umiak.get_rng_state(), umiak.rand([2]).tolist()
    assert (len(states), len(umiak.get_rng_state("cpu"))) == (core.get_cuda_device_count(), 1)
    core.default_cuda_generator(0).set_state(states[0])
    kept = umiak.rand([2])
    assert kept.tolist() == first
    assert core.device_memory_stat_current_value("Allocated", 0) == cuda.memory_allocated() > 0
    assert core.device_memory_stat_peak_value("Reserved", 0) == cuda.max_memory_reserved()
    assert not hasattr(core.eager.ops.legacy, "fused_gemm_epilogue")
