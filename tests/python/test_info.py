import re
from pathlib import Path

import numpy as np
import pytest

from tests.processes import output, python


@pytest.mark.without_gpu
def test_it_tells_what_a_bug_report_needs():
    first, *lines = output(python("-m", "umiak", "info", OMP_NUM_THREADS="3")).splitlines()
    facts = dict(re.split(r"  +", line, maxsplit=1) for line in lines)
    assert first.startswith("umiak 0.") and np.__version__ in facts["python"]
    assert facts["threads"] == "3" and "cannot use a GPU" in facts["gpu"]
    has_avx2 = " avx2 " in Path("/proc/cpuinfo").read_text()
    assert facts["instruction set"] in (("AVX2", "AVX-512") if has_avx2 else ("baseline",))
