import pytest

import umiak


@pytest.fixture
def prefix(tmp_path):
    return str(tmp_path / "model")


@pytest.fixture
def exported(prefix):
    """`exported(function, *shapes)` saves a function of float32 inputs, and loads it."""

    def through_files(function, *shapes, **configs):
        specs = [umiak.static.InputSpec(shape) for shape in shapes] or None
        umiak.jit.save(function, prefix, specs, **configs)
        return umiak.jit.load(prefix)

    return through_files
