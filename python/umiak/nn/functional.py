"""Activations, losses and the other functions that layers are made of."""

from umiak._core.functional import *

# For the paths below this one. `_paths.serve` would slow the lookup of every function here.
__path__: list[str] = []
