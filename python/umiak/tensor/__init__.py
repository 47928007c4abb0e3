"""Another path to the functions of tensors."""

from umiak import _paths
from umiak._core.ops import *

_paths.serve(globals())
