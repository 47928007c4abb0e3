"""The part of `table.py` that lies in `paddle.distributed`."""

SECOND_PATHS: dict[str, str] = {
    "distributed.fleet.utils": "recompute=distributed._recompute.recompute",
    "distributed.fleet.utils.hybrid_parallel_util": "distributed.fleet._replicas",
}

ABSENT: dict[str, dict[str, str]] = {}
