import pytest

import umiak
from umiak.incubate.distributed.models.moe.utils import limit_by_capacity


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
