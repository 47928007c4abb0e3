"""An installed wheel trains word vectors, and uses only the libraries that it brings.

scripts/wheel also runs this on an emulator and under an old glibc, which `umiak run` would leave
when it starts Python.
"""

import re
import runpy
import sys
from importlib import metadata
from pathlib import Path

import numpy as np

import umiak

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "word2vec.py"

umiak.install_as_paddle()
sys.argv[1:] = ["--epochs", "1"]
runpy.run_path(str(EXAMPLE), run_name="__main__")

rng = np.random.default_rng(0)
for dtype in "float32", "float64":
    square = rng.normal(size=(200, 200)).astype(dtype)
    x = umiak.to_tensor(square)
    np.testing.assert_allclose((x @ x).numpy(), square @ square, atol=1e-3)
image = umiak.ones([2, 8, 32, 32])
assert umiak.nn.functional.conv2d(image, image[:, :, :3, :3]).unique().tolist() == [72]

# An error is formatted, thrown and caught by the extension's own libstdc++.
with np.testing.assert_raises_regex(ValueError, r"\[2, 8, 32, 32\]"):
    image + umiak.ones([3])

mapped = Path("/proc/self/maps").read_text()
for name in "_core.", "libdnnl", "libgfortran", "libgomp", "libhwy", "libopenblas":
    paths = set(re.findall(rf"/.*/{name}[^/\n]*$", mapped, re.MULTILINE))
    assert paths, f"{name} was not loaded"
    assert all(Path(path).is_relative_to(sys.prefix) for path in paths), paths

licensed = {file.parts[2] for file in metadata.files("umiak") if file.parts[1:2] == ("licenses",)}
assert licensed >= {"LICENSE", "eigen", "gcc", "libhwy", "libopenblas", "nanobind", "onednn"}
