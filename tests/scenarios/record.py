"""Writes `paddle.json`. Run it with an interpreter that has Paddle and OpenCV."""

import json
import sys
from pathlib import Path

import paddle

sys.modules["umiak"] = paddle
sys.path += [str(Path(__file__).parent.parent / folder) for folder in ("ops", "layers")]

from scenario_table import RECORD, all_scenarios, fingerprint  # noqa: E402

lines = [
    f' "{scenario.name}": {json.dumps(fingerprint(scenario.observe()))}'
    for scenario in all_scenarios()
    if not scenario.unlike
]
RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
