"""The installed CMake package builds the examples, with no Python."""

import numpy as np
import pytest

import umiak
from tests.processes import ROOT, run

pytestmark = pytest.mark.cpu_only


def output_of(*command):
    done = run(*command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_examples_train_and_predict(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    output_of("cmake", "--install", ROOT / "build/editable", "--component=cpp", "--prefix", prefix)
    output_of("cmake", "-S", ROOT / "examples/cpp", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", build)
    assert "python" not in output_of("ldd", build / "predict")

    assert float(output_of(build / "train").split()[-1]) > 0.95

    table, ones = umiak.nn.HashEmbedding(3, init_range=1), umiak.ones([2, 3])
    for first, x in ([], ones), ([table], ones[:, 0].astype("int64")):
        layer = umiak.nn.Sequential(*first, umiak.nn.Linear(3, 4), umiak.nn.Tanh())
        expected, spec = layer(x).numpy().ravel(), [None, *x.shape[1:]]
        umiak.jit.save(layer, str(tmp_path / "model"), [umiak.static.InputSpec(spec, x.dtype)])
        label, numbers = output_of(build / "predict", tmp_path / "model", "2").split(":")
        assert label.endswith("[2, 4]")
        np.testing.assert_allclose(np.array(numbers.split(), float), expected, atol=1e-5)
