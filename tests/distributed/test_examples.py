import re

import numpy as np
import pytest

from tests.processes import EXAMPLES, RUN, python

pytestmark = pytest.mark.cpu_only


def figures(done):
    assert done.returncode == 0, done.stderr
    return np.array([float(number) for number in re.findall(r"\d+\.\d+", done.stdout)])


@pytest.mark.parametrize(
    ("example", "gain"), [("click_through.py", 0.8), ("mixture_of_experts.py", 0.2)]
)
def test_an_example_learns_alike_on_one_rank_and_on_several(launch, tmp_path, example, gain):
    alone = figures(python(*RUN, EXAMPLES / example, cwd=tmp_path))
    assert alone[-1] < gain * alone[0]
    np.testing.assert_allclose(figures(launch(2, EXAMPLES / example)), alone, 0.03)


def test_the_click_model_reads_files_as_people_save_them(launch, tmp_path):
    lines = [
        "\t".join([str(i % 2), "-1", *[""] * 12, f"{i % 3:08x}", *[""] * 25]) for i in range(9)
    ]
    (tmp_path / "clean.txt").write_text("\n".join(lines))
    (tmp_path / "día 1.txt").write_bytes("\r\n\r\n".join([*lines, ""]).encode("utf-8-sig"))
    (tmp_path / "bad.txt").write_text(f"{lines[0]}\n1\t2\n")
    script = [EXAMPLES / "click_through.py", "--batch", "4"]
    clean = python(*RUN, *script, "clean.txt", "--checkpoint", "model", cwd=tmp_path)
    assert clean.stdout.endswith("28 ids\n")
    np.testing.assert_allclose(figures(launch(3, *script, "día 1.txt")), figures(clean), 1e-3)
    assert figures(launch(2, *script, "clean.txt", "--checkpoint", "model")) != figures(clean)
    assert "bad.txt:2: needs 40 fields" in python(*RUN, *script, "bad.txt", cwd=tmp_path).stderr


def test_a_server_takes_up_each_days_delta(tmp_path):
    done = python(*RUN, EXAMPLES / "daily_serving.py", "--folder", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    scores = [float(x) for x in re.findall(r"AUC (\S+)", done.stdout)]
    assert len(scores) == 3 and 0.7 < scores[0] < scores[-1]
    assert len(list(tmp_path.glob("run/*/*.pdrows"))) == 2 * 4
