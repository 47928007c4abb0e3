"""Runs Python in a process of its own."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
PATH_TO_TESTS = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
RUN = ("-m", "umiak", "run")
PATIENCE = 300  # seconds


def run(*command, cwd=None, **environment):
    """Returns how a command went, with its output as text, once nothing holds its pipes."""
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env={**os.environ, **environment},
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )


def python(*arguments, **options):
    return run(sys.executable, *arguments, **options)


def output(done):
    """What a process printed, which must have ended well and complained of nothing."""
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def survivors(pids, patience=20):
    """Waits for processes to end. Kills those that do not, and returns them."""

    def runs(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + patience
    while (left := list(filter(runs, pids))) and time.monotonic() < deadline:
        time.sleep(0.02)
    for pid in left:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, 9)
    return left
