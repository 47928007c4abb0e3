"""Writes `paddle.json`. Run `-m tests.schema.record_ops` on an interpreter that has Paddle."""

import json
import sys

import paddle

sys.modules["umiak"] = paddle

from tests.schema.op_cases import CASES, EAGER_CASES  # noqa: E402
from tests.schema.op_results import RECORD, fingerprint_of  # noqa: E402

lines = [
    f" {json.dumps(label)}: {json.dumps(fingerprint_of(label))}" for label in CASES + EAGER_CASES
]
RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
