"""The source of fused kernels: NVRTC compiles it, the host runs it, and the disk keeps its code."""

import ctypes.util
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gpu.comparing import mock_only
from tests.processes import PATH_TO_TESTS, ROOT, output, python, run

pytestmark = mock_only

NVRTC = ctypes.util.find_library("nvrtc")
needs_nvrtc = pytest.mark.skipif(NVRTC != "libnvrtc.so.13", reason="needs NVRTC 13")

# Prints how each step was computed. The sizes and the numbers change from one to the next.
STEPS = """
import sys, numpy as np, umiak
from tests.fusion.names import fused_names
umiak._core.load_gpu(sys.argv[1])
umiak.set_device("gpu")
for rows in (2048, 2049, 3000):
    x, found = umiak.ones([rows, 64])[:, : 32 + rows % 2 * 4], []
    step = umiak.jit.to_static(lambda: found.append((x * rows + 1).numpy()))
    print(*fused_names(step), sep=";")
    assert (found[0] == rows + 1).all()
"""
FUSED, UNFUSED = {"fused(multiply, add)"}, {"deferred(multiply);deferred(add)"}


def mock():
    from tests.gpu.mock_gpu import LIBRARY

    return LIBRARY


def steps(home, library=None, **environment):
    settings = {"HOME": str(home), "UMIAK_MOCK_NVRTC": "90", **environment}
    return python("-c", STEPS, library or mock(), PYTHONPATH=PATH_TO_TESTS, **settings)


def ways_of(done):
    return set(output(done).splitlines())


def entries(home):
    return sorted(home.glob(".cache/paddle/umiak_kernels/*"))


@pytest.mark.parametrize("which", ["source and function", "source and not function"])
def test_the_source_compiles_and_gives_eagers_results(tmp_path, which):
    has_nvrtc = NVRTC == "libnvrtc.so.13"
    compiler = f"c++ -std=c++20 -shared -fPIC -fno-strict-aliasing -I'{ROOT}/src'"
    header = tmp_path / "terms.h"
    header.write_text('#include "umiak/kernels/cuda/fused/terms.h"')
    output(run("sh", "-c", f"{compiler} -c '{header}'"))  # Precompiled, it saves half the time.
    done = python(
        *("-m", "pytest", "-qs", "-p", "no:cacheprovider", "-p", "tests.gpu.mock_gpu"),
        *("--device", "gpu", "tests/gpu/test_fusion.py", "-k", which),
        cwd=ROOT,
        HOME=str(tmp_path),
        UMIAK_MOCK_CXX=f"{compiler} -include '{header}' -Wl,--no-as-needed '{mock()}'",
        **({"UMIAK_MOCK_NVRTC": "80 90"} if has_nvrtc else {}),
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert not has_nvrtc or len(entries(tmp_path)) >= 12


@needs_nvrtc
def test_a_kernel_is_compiled_once_for_all_shapes_and_processes(tmp_path):
    with ThreadPoolExecutor(3) as ranks:
        assert list(map(ways_of, ranks.map(steps, [tmp_path] * 3))) == [FUSED] * 3
    (entry,) = entries(tmp_path)
    os.link(entry, first := tmp_path / "first")
    os.utime(entry, (0, 0))
    assert ways_of(steps(tmp_path, UMIAK_MOCK_NVRTC="90 80")) == FUSED
    assert entry.samefile(first)
    assert entry.stat().st_mtime > 0

    (other,) = set(entries(tmp_path)) - {entry}
    sound = entry.read_bytes(), other.read_bytes()
    entry.write_bytes(sound[0][:-1] + bytes([sound[0][-1] ^ 1]))
    other.write_bytes(sound[0])
    assert ways_of(steps(tmp_path, UMIAK_MOCK_NVRTC="90 80")) == FUSED
    assert (entry.read_bytes(), other.read_bytes()) == sound


@needs_nvrtc
def test_the_cache_drops_what_was_used_longest_ago(tmp_path):
    (folder := tmp_path / ".cache/paddle/umiak_kernels").mkdir(parents=True)
    for time, name in enumerate("abc"):
        with open(folder / name, "wb") as file:
            file.truncate(100 << 20)
        os.utime(folder / name, (time, time))
    assert ways_of(steps(tmp_path)) == FUSED
    assert [entry.name for entry in entries(tmp_path) if len(entry.name) == 1] == ["b", "c"]
    assert len(entries(tmp_path)) == 3


@needs_nvrtc
def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / ".cache").touch()
    assert ways_of(steps(tmp_path)) == FUSED


@needs_nvrtc
def test_nvrtc_is_found_in_nvidias_wheel(tmp_path):
    find = "import ctypes; ctypes.CDLL('libnvrtc.so.13'); print(open('/proc/self/maps').read())"
    installed = next(word for word in output(python("-c", find)).split() if "libnvrtc.so" in word)
    (wheel := tmp_path / "nvidia/cu13/lib").mkdir(parents=True)
    (wheel / "libnvrtc.so.13").symlink_to(installed)
    (tmp_path / "umiak/lib").mkdir(parents=True)
    done = steps(tmp_path, shutil.copy(mock(), tmp_path / "umiak/lib"), LD_DEBUG="files")
    assert set(done.stdout.splitlines()) == FUSED
    assert f"calling init: {tmp_path}/umiak/lib/../../nvidia/cu13/lib/libnvrtc.so.13" in done.stderr


def test_without_nvrtc_nothing_is_deferred(tmp_path):
    assert ways_of(steps(tmp_path, UMIAK_NVRTC="")) == {""}
    done = steps(tmp_path, UMIAK_NVRTC=str(tmp_path / "missing.so"))
    assert (done.returncode, done.stdout.split()) == (0, [])
    assert done.stderr.count("umiak: ops run unfused") == done.stderr.count("missing.so") == 1


@needs_nvrtc
def test_ops_run_unfused_if_nvrtc_refuses_their_kernel(tmp_path):
    done = steps(tmp_path, UMIAK_MOCK_NVRTC="11")
    assert (done.returncode, set(done.stdout.splitlines())) == (0, UNFUSED)
    assert done.stderr.count("umiak: ops run unfused") == 1
    assert "architecture" in done.stderr
    assert entries(tmp_path) == []


@needs_nvrtc
def test_a_kernel_that_does_not_load_is_tried_once(tmp_path):
    tries = tmp_path / "tries"
    done = steps(tmp_path, UMIAK_MOCK_NVRTC="", UMIAK_MOCK_CXX=f"echo >> '{tries}'; false")
    assert ways_of(done) == UNFUSED
    assert tries.read_text() == "\n"
