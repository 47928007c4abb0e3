"""Bad data and exhausted memory raise, and the process goes on."""

import os

import pytest

import umiak
from umiak import nn
from umiak.device import cuda
from umiak.nn import functional as F

deferred = pytest.mark.skipif(
    os.environ.get("CUDA_LAUNCH_BLOCKING") == "1", reason="every launch waits, and raises at once"
)


@deferred
@pytest.mark.parametrize("wait", [cuda.synchronize, lambda: umiak.ones([1]).item()])
def test_a_bad_index_raises_once_at_the_next_wait(wait):
    rows = umiak.gather(umiak.ones([3, 2]), umiak.to_tensor([0, 2**40, 1]))
    with pytest.raises(IndexError, match=f"gather: index {2**40} at position 1 is out of range"):
        wait()
    assert rows.tolist() == [[1, 1], [0, 0], [1, 1]]


@pytest.mark.parametrize("bad", [4, -5, 2**62, -(2**63)])
@pytest.mark.parametrize(
    "write",
    [
        lambda x, i: x.__setitem__(i, 7),
        lambda x, i: x.__setitem__(i, umiak.rand([3, 5])),
        lambda x, i: x.index_add_(i, 0, umiak.ones([3, 5])),
    ],
)
def test_a_write_with_a_bad_index_changes_nothing(write, bad):
    around = umiak.zeros([12, 5])
    with pytest.raises((IndexError, ValueError), match="at position 1 is out of range"):
        write(around[4:8], umiak.to_tensor([0, bad, 3]))
        cuda.synchronize()
    assert not around.any()


@deferred
def test_a_sparse_step_after_a_bad_lookup_leaves_the_table():
    table = nn.Embedding(4, 3, sparse=True)
    before = table.weight.tolist()
    table(umiak.to_tensor([1, 4000, -1])).sum().backward()
    umiak.optimizer.SGD(1.0, table.parameters()).step()
    with pytest.raises(ValueError, match="embedding: index"):
        cuda.synchronize()
    assert table.weight.tolist() == before


@pytest.mark.parametrize(
    ("work", "error", "words"),
    [
        (lambda: umiak.arange(9) // umiak.arange(9), ZeroDivisionError, "division by zero"),
        (
            lambda: F.cross_entropy(umiak.ones([2, 3]), umiak.to_tensor([1, 3])),
            Exception,
            "label 3",
        ),
        (lambda: umiak.multinomial(umiak.to_tensor([1.0, -0.5])), ValueError, "weight -0.5"),
        (lambda: umiak.inverse(umiak.ones([2, 2])), ValueError, "singular"),
    ],
)
def test_other_bad_data_raises_as_on_the_cpu(work, error, words):
    with pytest.raises(error, match=words):
        work().numpy()
    cuda.synchronize()


def test_running_out_of_memory_raises_and_the_process_goes_on():
    total, held = cuda.get_device_properties().total_memory, cuda.memory_allocated()
    kept = umiak.ones([total // 64], "uint8")
    for size in (total - total // 128, 2**60):
        with pytest.raises(MemoryError, match=f"cannot allocate {size} bytes on gpu:0"):
            umiak.empty([size], "uint8")
    assert kept[-3:].sum().item() == 3
    del kept
    assert cuda.memory_allocated() == held


def test_memory_figures_follow_tensors():
    size, held = 200 << 20, cuda.memory_allocated()
    cuda.reset_max_memory_allocated()
    x = umiak.empty([size], "uint8")
    reserved = cuda.memory_reserved()
    assert cuda.max_memory_reserved() >= reserved >= cuda.memory_allocated() == held + size
    del x
    cuda.empty_cache()
    assert (cuda.memory_allocated(), cuda.max_memory_allocated()) == (held, held + size)
    assert cuda.memory_reserved() <= reserved - size // 2
