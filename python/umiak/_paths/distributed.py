"""The part of `table.py` that lies in `paddle.distributed`."""

SECOND_PATHS: dict[str, str] = {}

ABSENT: dict[str, dict[str, str]] = {}
