"""Checks that each real checkpoint in a folder loads with the values in its expected.json."""

import json
import sys
from pathlib import Path

import numpy as np

import umiak


def compare(got: object, want: object, where: str) -> None:
    """Raises unless `got` has the structure, and its tensors the summaries, in `want`."""
    if isinstance(want, dict) and "sum" in want:
        assert isinstance(got, umiak.Tensor), where
        array = got.numpy()
        assert (array.dtype.name, list(array.shape)) == (want["dtype"], want["shape"]), where
        assert got.name == want.get("name", got.name), where
        assert array.flat[0] == want["first"], where
        np.testing.assert_allclose(array.sum(dtype="float64"), want["sum"], 1e-12, err_msg=where)
    elif isinstance(want, dict):
        assert isinstance(got, dict) and list(got) == list(want), where
        for key in want:
            compare(got[key], want[key], f"{where}/{key}")
    else:
        assert got == want, where


folder = Path(sys.argv[1])
expected = json.loads((folder / "expected.json").read_text())
for name, contents in expected.items():
    compare(umiak.load(folder / name, keep_name_table=True), contents, name)
print(f"{len(expected)} checkpoints load as expected")
