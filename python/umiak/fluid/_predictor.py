"""The predictor under the names of Paddle 1.x."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from umiak.inference import Config as AnalysisConfig
from umiak.inference import Predictor

__all__ = ["AnalysisConfig", "PaddleTensor", "create_paddle_predictor"]


class PaddleTensor:
    """An array with its name and LoD."""

    def __init__(
        self, data: Any = None, name: str = "", lod: Sequence[Sequence[int]] = (), copy: bool = True
    ) -> None:
        self._array = (
            np.zeros(0, "float32") if data is None else np.array(data) if copy else np.asarray(data)
        )
        self.name, self.lod, self.shape = name, list(lod), list(self._array.shape)

    def as_ndarray(self) -> np.ndarray:
        """Returns the elements under its `shape`."""
        return self._array.reshape(self.shape)


class _Predictor(Predictor):
    """A loaded model, which runs on PaddleTensors or from handle to handle."""

    get_input_tensor = Predictor.get_input_handle
    get_output_tensor = Predictor.get_output_handle

    def zero_copy_run(self) -> None:
        """Runs from the input handles to the output handles."""
        super().run()

    def run(self, inputs: Sequence[Any] | None = None) -> list[PaddleTensor]:
        """Takes the inputs by their names, or else in the model's order."""
        names, given = self.get_input_names(), list(inputs or ())
        if len(given) != len(names):
            raise ValueError(f"run: the model has {len(names)} inputs, got {len(given)}")
        are_named = {x.name for x in given} == set(names)
        for name, x in zip(names, given, strict=True):
            handle = self.get_input_handle(x.name if are_named else name)
            handle.copy_from_cpu(x.as_ndarray())
            handle.set_lod(x.lod)
        super().run()
        return [PaddleTensor(y.copy_to_cpu(), y._name, y.lod(), False) for y in self._outputs]


def create_paddle_predictor(config: AnalysisConfig) -> _Predictor:
    """Loads the model."""
    return _Predictor(config)
