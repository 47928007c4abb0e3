"""What a case gives, in the form that `paddle.json` holds."""

from pathlib import Path

from tests.exporting.export_models import SIZES, arrays_of, paddle
from tests.scenarios.scenario_table import Scenario, fingerprint
from tests.schema.op_cases import case

RECORD = Path(__file__).with_name("paddle.json")


def fingerprint_of(label):
    function, names = case(label)
    inputs = map(paddle.to_tensor, arrays_of(names, SIZES[0]))
    return fingerprint(Scenario(label, lambda: function(*inputs)).observe())
