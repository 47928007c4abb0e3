import json

import pytest

from tests.scenarios.scenario_table import RECORD, all_scenarios, fingerprint

PADDLES = json.loads(RECORD.read_text())
SHARED = [scenario for scenario in all_scenarios() if not scenario.unlike]


@pytest.mark.parametrize("scenario", SHARED, ids=lambda scenario: scenario.name)
def test_results_are_paddles(scenario):
    structure, sums = fingerprint(scenario.observe())
    assert structure == PADDLES[scenario.name][0]
    assert sums == pytest.approx(PADDLES[scenario.name][1], rel=3e-4, abs=1e-5)


def test_the_record_has_these_scenarios():
    assert list(PADDLES) == [scenario.name for scenario in SHARED]
