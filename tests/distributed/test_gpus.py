"""Each rank finds its own GPU, and the library that joins them."""

import os
import sys

import pytest

import umiak
from tests.distributed.rank import assert_close
from tests.processes import PATH_TO_TESTS, RUN, python
from umiak import distributed as dist
from umiak._collective import nccl

needs_the_mock = pytest.mark.skipif(
    umiak.get_device() == "cpu" or "mock" not in umiak.device.cuda.get_device_name(),
    reason="needs the mock's two GPUs",
)
LOAD = "import tests.gpu.mock_gpu, umiak"


@needs_the_mock
@pytest.mark.parametrize("variable", ["MPI_LOCALRANKID", "SLURM_LOCALID"])
def test_a_gpu_without_a_number_is_the_ranks_own(variable):
    source = f"""{LOAD}
x = umiak.ones([1])
print(x.cuda().place, x.to("gpu").place, umiak.set_device("gpu"), umiak.device.Stream().device)
"""
    done = python("-c", source, PYTHONPATH=PATH_TO_TESTS, **{variable: "3"})
    assert done.stdout.split() == ["Place(gpu:1)"] * 4, done.stderr


@needs_the_mock
def test_launch_starts_a_rank_for_each_gpu(tmp_path):
    pytest.importorskip("mpi4py")
    (tmp_path / "rank.py").write_text(f"{LOAD}; open(str(umiak.set_device('gpu')), 'w')")
    launch = f"{LOAD}, runpy; runpy.run_module('umiak.distributed.launch', run_name='__main__')"
    done = python(*RUN, "-c", launch, "rank.py", cwd=tmp_path, PYTHONPATH=PATH_TO_TESTS)
    assert sorted(x.name for x in tmp_path.glob("Place*")) == ["Place(gpu:0)", "Place(gpu:1)"], done


def on_ranks_see_one_card_under_two_numbers():
    os.environ["CUDA_VISIBLE_DEVICES"] = ("1", "0,1")[dist.get_rank()]
    assert umiak.device.cuda.get_device_properties().uuid == "mock-1"
    dist.all_reduce(x := umiak.ones([2]))
    assert x.tolist() == [2, 2]
    assert not nccl._library().groups


def on_ranks_see_two_cards():
    dist.all_reduce(umiak.ones([2]))
    assert nccl._library().groups


@needs_the_mock
def test_ranks_tell_cards_apart_by_their_uuids(job):
    job(2, on_ranks_see_one_card_under_two_numbers)
    job(2, on_ranks_see_two_cards)


def on_ranks_reduce_deferred_gradients():
    def gradients(mark):
        umiak.seed(0)
        layers = [umiak.nn.Linear(4, 4), umiak.nn.LeakyReLU(), umiak.nn.PReLU()] * 2
        model = umiak.DataParallel(umiak.nn.Sequential(*layers), None, 1e-4, 1e-4)
        for _ in range(2):
            mark(lambda x: model(x * 2) * 3)(umiak.full([8, 4], dist.get_rank() - 0.3)).backward()
        return [weight.grad.numpy() for weight in model.parameters()]

    umiak._core.exchange_fusion_sizes(1, 4)
    for fused, eager in zip(gradients(umiak.jit.to_static), gradients(lambda f: f), strict=True):
        assert_close(fused, eager)


@needs_the_mock
def test_reductions_on_a_stream_of_their_own_see_deferred_gradients(job):
    job(2, on_ranks_reduce_deferred_gradients)


def test_nccl_is_found_in_nvidias_wheel(tmp_path, monkeypatch):
    library = tmp_path / "nvidia/nccl/lib/libnccl.so.2"
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    assert nccl._file() == library.name
    library.parent.mkdir(parents=True)
    library.touch()
    assert nccl._file() == str(library)
