import pytest

import umiak
from tests.exporting.export_cases import LABELS, case
from tests.exporting.export_models import SIZES, arrays_of, differences, outputs_of, specs_of


@pytest.mark.parametrize("label", LABELS)
def test_an_exported_case_gives_its_eager_results_at_every_size(label, prefix):
    function, names = case(label)
    umiak.jit.save(function, prefix, specs_of(names))
    loaded = umiak.jit.load(prefix)
    for sizes in SIZES:
        arrays = arrays_of(names, sizes)
        assert differences(outputs_of(loaded, arrays), outputs_of(function, arrays)) == []
