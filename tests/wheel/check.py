"""An installed wheel trains word vectors, and uses only the libraries that it brings.

scripts/wheel runs this on an emulator too, which `umiak run` would leave when it starts Python.
"""

import re
import runpy
import sys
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

mapped = Path("/proc/self/maps").read_text()
for name in "_core.", "libdnnl", "libgfortran", "libgomp", "libhwy", "libopenblas":
    paths = set(re.findall(rf"/.*/{name}[^/\n]*$", mapped, re.MULTILINE))
    assert paths, f"{name} was not loaded"
    assert all(Path(path).is_relative_to(sys.prefix) for path in paths), paths
