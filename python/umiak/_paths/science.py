"""The part of `table.py` that PaddleScience and PaddleOCR need."""

SECOND_PATHS: dict[str, str] = {}

ABSENT: dict[str, dict[str, str]] = {}
