"""Writes `paddle.json`. Run `-m tests.scenarios.record` where Paddle and OpenCV are."""

import json
import sys

import paddle

sys.modules["umiak"] = paddle

from tests.scenarios.scenario_table import RECORD, all_scenarios, fingerprint  # noqa: E402

lines = [
    f' "{scenario.name}": {json.dumps(fingerprint(scenario.observe()))}'
    for scenario in all_scenarios()
    if not scenario.unlike
]
RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
