import re
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parent.parent / "examples" / "beam_search.py"


def accuracy(*arguments):
    command = [sys.executable, "-m", "umiak", "run", EXAMPLE, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return float(re.search(r"^accuracy (\S+)%", done.stdout, re.MULTILINE)[1])


def test_it_learns_to_reverse_digits():
    assert accuracy() > 95


def test_an_untrained_model_decodes_wrong_answers_with_a_beam_wider_than_its_vocabulary():
    assert accuracy("--steps", "1", "--beam-size", "20") < 10
