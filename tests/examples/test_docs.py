import re

import pytest

from tests.processes import ROOT, RUN, python

SAMPLES = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
]


@pytest.mark.parametrize("code", SAMPLES)
def test_a_sample_runs(code, tmp_path):
    script = tmp_path / "sample.py"
    script.write_text(code, "utf-8")
    done = python(*RUN, script, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
