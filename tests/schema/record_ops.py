"""Writes `paddle.json`. Run it with an interpreter that has Paddle."""

import json
import sys
from pathlib import Path

import paddle

sys.modules["umiak"] = paddle
sys.path += [str(Path(__file__).parent.parent / folder) for folder in ("exporting", "scenarios")]

from op_cases import CASES, EAGER_CASES  # noqa: E402
from op_results import RECORD, fingerprint_of  # noqa: E402

lines = [
    f" {json.dumps(label)}: {json.dumps(fingerprint_of(label))}" for label in CASES + EAGER_CASES
]
RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
