import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.without_gpu
def test_it_tells_what_a_bug_report_needs():
    command, environment = (
        [sys.executable, "-m", "umiak", "info"],
        {**os.environ, "OMP_NUM_THREADS": "3"},
    )
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    first, *lines = done.stdout.splitlines()
    facts = dict(re.split(r"  +", line, maxsplit=1) for line in lines)
    assert first.startswith("umiak 0.") and np.__version__ in facts["python"]
    assert facts["threads"] == "3" and "cannot use a GPU" in facts["gpu"]
    has_avx2 = " avx2 " in Path("/proc/cpuinfo").read_text()
    assert facts["instruction set"] in (("AVX2", "AVX-512") if has_avx2 else ("baseline",))
