"""The API of Paddle 1.x, over the same programs, scopes and operators as `umiak.static`."""

from umiak.base import *  # noqa: F403

# isort: split
# Paddle has modules of these names in both packages.
import umiak.fluid.core
import umiak.fluid.dygraph  # noqa: F401
