import numpy as np
import pytest

import umiak
from umiak.incubate.distributed.models.moe.utils import limit_by_capacity
from umiak.incubate.nn.functional import batched_gemm


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([0, 3], 3, 1, 1), ValueError, "choice 3 is out of range for 3 experts"),
        (([0, -2], 3, 1, 1), ValueError, "choice -2 is out of range"),
        (([0.0], 3, 1, 1), ValueError, "int32 or int64, got float32"),
        (([0], 0, 1, 1), ValueError, "cannot have 0 experts"),
        (([0], 3, 1, -1), ValueError, "capacity must not be negative"),
        (([0], 3, 2, 1), ValueError, "world_size is 2"),
        (([0], 3, 1, 1, object()), TypeError, "group must be a Group"),
    ],
)
def test_limit_by_capacity_refuses(arguments, error, message):
    with pytest.raises(error, match=f"^limit_by_capacity: .*{message}"):
        limit_by_capacity(umiak.to_tensor(arguments[0]), *arguments[1:])


@pytest.mark.parametrize(
    ("left", "right", "arguments", "message"),
    [
        ([5, 3], [2, 3, 4], ([2, 2],), "the groups have 4 rows, and the left side 5"),
        ([5, 3], [2, 3, 4], ([6, -1],), "cannot have a group of -1 rows"),
        ([5, 3], [2, 3, 4], ([2**62] * 4,), "cannot have a group of"),
        ([5, 3], [3, 3, 4], ([2, 3],), "do not multiply in 2 groups"),
        ([5, 3], [2, 3, 4], ([2, 3], False, True), "do not multiply"),
        ([5, 3], [4, 4], ([2, 3], True), "do not multiply"),
        ([5, 3], [3, 4], ([2, 3],), "needs ranks 2 and 3"),
        ([5, 3], [5, 4], ([2, 3], True, True), "only one side"),
    ],
)
def test_batched_gemm_refuses(left, right, arguments, message):
    with pytest.raises(ValueError, match=f"^batched_gemm: .*{message}"):
        batched_gemm(umiak.ones(left), umiak.ones(right), *arguments)


def test_groups_of_very_different_sizes_are_all_multiplied(thread_counts):
    rng = np.random.default_rng(0)
    sizes = [900, 0, *rng.integers(1, 60, 30).tolist()]
    x, w = rng.integers(-4, 5, (sum(sizes), 70)), rng.integers(-4, 5, (len(sizes), 70, 50))
    expected = np.einsum("ti,tio->to", x, w.repeat(sizes, 0))
    for _ in thread_counts:
        out = batched_gemm(umiak.to_tensor(x, "float32"), umiak.to_tensor(w, "float32"), sizes)
        np.testing.assert_array_equal(out.numpy(), expected)
