"""Another path to the names of `umiak.base.core`."""

from umiak.base.core import *  # noqa: F403
