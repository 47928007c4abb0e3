"""Where the compiled parts lie."""

import os

from umiak import _core, _paths

__all__ = ["get_lib"]


def get_lib() -> str:
    """Returns the folder of the compiled core."""
    return os.path.dirname(_core.__file__)


_paths.serve(globals())
