import numpy as np
import pytest

from tests.exporting import random_programs
from tests.exporting.export_models import differences, outputs_of


@pytest.mark.parametrize("seed", range(40))
def test_a_random_program_is_exported_with_its_eager_results(seed, exported, tmp_path):
    function = random_programs.program(seed, tmp_path)
    loaded, random = exported(function, [None, 6]), np.random.default_rng(seed)
    for rows in (1, 2, 2, 3, 4, 5):
        arrays = [random.integers(-4, 5, [rows, 6]).astype("float32")]
        found, expected = outputs_of(loaded, arrays), outputs_of(function, arrays)
        assert differences(found, expected) == [], random_programs.source(seed)
