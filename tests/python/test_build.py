import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.cpu_only


def test_an_old_nvcc_leaves_the_cuda_backend_out(tmp_path):
    nvcc = tmp_path / "nvcc"
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 11.8, V11.8.89'\n")
    nvcc.chmod(0o755)
    options = f"-DCMAKE_CUDA_COMPILER={nvcc}", "-DUMIAK_PYTHON=OFF", "-GNinja"
    command = ["cmake", "-S", Path(__file__).parents[2], "-B", tmp_path / "build", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "release 11.8 and umiak needs 13.0" in " ".join(done.stderr.split())
    assert "umiak_cuda" not in (tmp_path / "build/build.ninja").read_text()
