"""Averages of a program's parameters over its latest steps."""

from typing import Any

from umiak._graph.mode import default_main_program, mode_guard
from umiak.static._averages import WindowAverage

__all__ = ["ModelAverage"]


class ModelAverage(WindowAverage):
    """Has the default program sum its parameters over the present window of steps, and the last.

    A window ends at `average_window_rate` of all steps so far, held between the two bounds.
    """

    def __init__(
        self,
        average_window_rate: float,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        regularization: Any = None,
        name: str | None = None,
    ) -> None:
        if regularization is not None:
            raise NotImplementedError("ModelAverage: takes no steps, and so no regularization")
        window = average_window_rate, min_average_window, max_average_window
        program = default_main_program()
        with mode_guard(dynamic=False), program._optimizing():
            super().__init__(program.all_parameters(), *window, name)
            self._accumulate()
