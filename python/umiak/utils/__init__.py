"""The modules that Paddle keeps under this name."""

from umiak import _paths
from umiak.utils import unique_name
from umiak.utils._check import run_check
from umiak.utils._deprecated import deprecated
from umiak.utils._optional import try_import

__all__ = ["deprecated", "dlpack", "run_check", "try_import", "unique_name"]

_paths.serve(globals())
