"""A pytest plugin, `-p tests.gpu.mock_gpu`, that puts mock_*.cpp in the place of a GPU."""

from pathlib import Path

from umiak import _core

LIBRARY = str(Path(__file__).parents[2] / "build/editable/tests/gpu/libumiak_mock_gpu.so")

_core.load_gpu(LIBRARY)
