"""Eager mode, as fluid programs reach it."""

from umiak import _paths
from umiak.fluid._decays import *  # noqa: F403
from umiak.fluid._layer import Layer as Layer
from umiak.fluid.dygraph import base, checkpoint, nn, parallel  # noqa: F401
from umiak.fluid.dygraph.base import *  # noqa: F403
from umiak.fluid.dygraph.checkpoint import *  # noqa: F403
from umiak.fluid.dygraph.nn import *  # noqa: F403
from umiak.fluid.dygraph.parallel import *  # noqa: F403
from umiak.jit import to_static as declarative  # noqa: F401
from umiak.nn import LayerList, ParameterList, Sequential  # noqa: F401

_paths.serve(globals())
