"""Runs Python in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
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
