"""The part of `table.py` that PaddleNLP needs."""

SECOND_PATHS: dict[str, str] = {}

ABSENT: dict[str, dict[str, str]] = {}
