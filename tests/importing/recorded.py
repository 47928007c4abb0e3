"""Models that real Paddle exported, with what it computed for them; see `record_models.py`."""

import tarfile
from pathlib import Path

import numpy as np

import umiak
from umiak import _core, inference, static

# Those of 3.1 and 3.2 hold only the cases in which 3.0 and 3.3 differ.
ARCHIVES = {path.name[:3]: path for path in sorted(Path(__file__).parent.glob("*.tar.xz"))}


def labels():
    for release, path in ARCHIVES.items():
        with tarfile.open(path) as archive:
            runs = [Path(name) for name in archive.getnames() if name.endswith(".npz")]
        yield from (f"{release}/{run.stem}" for run in runs)


def unpack(folder):
    for release, path in ARCHIVES.items():
        with tarfile.open(path) as archive:
            (folder / release).mkdir()
            for member in archive:
                (folder / release / member.name).write_bytes(archive.extractfile(member).read())


class Loaded:
    """An exported model, run by the executor as it was imported."""

    def __init__(self, path):
        handle, self.feeds, self.fetches, parameters, _ = _core.load_model(
            *_core.find_model(str(path))
        )
        self.program, self.scope = static.Program._around(handle), static.Scope()
        self.place = umiak.CPUPlace() if umiak.get_device() == "cpu" else umiak.CUDAPlace(0)
        for name, value in parameters.items():
            self.scope.var(name).get_tensor().set(value.numpy(), self.place)

    def __call__(self, *inputs):
        feed = dict(zip(self.feeds, inputs, strict=True))
        return static.Executor(self.place).run(self.program, feed, self.fetches, scope=self.scope)


class Optimized:
    """The same, run by a predictor after its passes."""

    def __init__(self, path):
        config = inference.Config(*_core.find_model(str(path)))
        if umiak.get_device() != "cpu":
            config.enable_use_gpu(100, 0)
        self.predictor = inference.create_predictor(config)

    def __call__(self, *inputs):
        return [y.numpy() for y in self.predictor.run([umiak.to_tensor(x) for x in inputs])]


def runs_in(path):
    """Yields the inputs and the outputs of each recorded run."""
    with np.load(path) as arrays:
        for run in sorted({key.split()[0] for key in arrays}):
            yield [
                [arrays[key] for key in arrays if key.startswith(f"{run} {side} ")]
                for side in ("input", "output")
            ]
