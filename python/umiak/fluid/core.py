"""`base.core`, under the name that it had before Paddle 2.6."""

from umiak.base.core import *  # noqa: F403
from umiak.base.core import __all__ as __all__
