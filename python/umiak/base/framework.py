"""Another path to the names of `umiak.static.framework`."""

from umiak.static.framework import *  # noqa: F403
