"""The build's choice of nvcc, and scripts/gpu."""

import shutil
import tarfile

import pytest

from tests.processes import ROOT, run


def program(path, source):
    path.write_text(f"#!/bin/sh\n{source}\n")
    path.chmod(0o755)
    return path


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.parametrize(("release", "is_used"), [("12.9", False), ("9.2", False), ("13.0", True)])
def test_an_old_nvcc_is_left_out_with_a_warning(tmp_path, release, is_used):
    nvcc = program(tmp_path / "nvcc", f"echo Cuda compilation tools, release {release}, V{release}")
    script = tmp_path / "ask.cmake"
    script.write_text(f'include("{ROOT}/cmake/Nvcc.cmake")\nmessage(STATUS "${{UMIAK_HAS_NVCC}}")')
    done = run("cmake", "-DUMIAK_CUDA=ON", f"-DCMAKE_CUDA_COMPILER={nvcc}", "-P", script)
    assert (done.returncode, done.stdout.split()[-1]) == (0, "ON" if is_used else "OFF")
    warning = f"is release {release} and umiak needs 13.0, so it is built without its CUDA backend"
    assert (warning in " ".join(done.stderr.split())) != is_used


def test_the_script_runs_a_packed_build_and_keeps_a_log_of_each_step(tmp_path):
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(ROOT / "scripts/gpu", tmp_path / "scripts")
    (pack := tmp_path / "build/gpu-pack").mkdir(parents=True)
    for name, mode in [("dependencies.tar.xz", "w:xz"), ("umiak.tar.gz", "w:gz")]:
        with tarfile.open(pack / name, mode) as archive:
            archive.add(script, name.partition(".")[0])
    python = program(tmp_path / "python", 'echo "$@"; case "$*" in *-n*test_table*) exit 1; esac')
    logs = tmp_path / "logs"

    done = run(script, "table", "fusion", PYTHON=str(python), LOGS=str(logs))
    assert done.returncode == 1
    assert (tmp_path / "build/gpu/umiak").exists()
    assert "tests/ops/test_table.py" in (logs / "table.log").read_text()
    assert "tests/gpu/test_fusion.py" in (logs / "fusion.log").read_text()
    assert run(script, "big", PYTHON=str(python), LOGS=str(logs)).returncode == 0
    assert "usage" in run(script, "tabel").stderr
