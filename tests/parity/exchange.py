"""Has each library save checkpoints, and the other read them and go on training."""

import json
import subprocess
import tempfile
from itertools import permutations
from pathlib import Path

import numpy as np

MODELS = Path(__file__).resolve().parent.parent / "checkpoints" / "models.py"


def exchange_findings(pythons):
    """`pythons` has the interpreter of each library."""

    def run(library, action, folder):
        command = [pythons[library], "-W", "ignore", MODELS, library, action, folder]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return json.loads(done.stdout.splitlines()[-1])

    for writer, reader in permutations(pythons):
        label = f"checkpoints from {writer} to {reader}"
        try:
            with tempfile.TemporaryDirectory() as folder:
                want, got = run(writer, "save", folder), run(reader, "load", folder)
        except subprocess.CalledProcessError as error:
            yield f"{label}: {error.stderr[-500:]}"
            continue
        if got["contents"] != want["contents"]:
            yield f"{label}: {got['contents']} against {want['contents']}"
        for mode, losses in want["losses"].items():
            if not np.allclose(got["losses"][mode], losses, rtol=1e-4):
                yield f"{label}: {mode} losses {got['losses'][mode]} against {losses}"
