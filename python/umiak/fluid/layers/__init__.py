"""Functions that append operators to the default program, or run at once on eager tensors.

`use_cudnn` and `force_cpu` tune Paddle's internals, and have no effect on the result.
"""

from umiak import _paths
from umiak.fluid.layers import control_flow, io, learning_rate_scheduler, nn, ops, tensor  # noqa: F401
from umiak.fluid.layers._arithmetic import *  # noqa: F403
from umiak.fluid.layers._blocks import *  # noqa: F403
from umiak.fluid.layers._callbacks import *  # noqa: F403
from umiak.fluid.layers._cells import *  # noqa: F403
from umiak.fluid.layers._decoding import *  # noqa: F403
from umiak.fluid.layers._image import *  # noqa: F403
from umiak.fluid.layers._network import *  # noqa: F403
from umiak.fluid.layers._recurrent import *  # noqa: F403
from umiak.fluid.layers._shape import *  # noqa: F403
from umiak.fluid.layers.control_flow import *  # noqa: F403
from umiak.fluid.layers.io import *  # noqa: F403
from umiak.fluid.layers.learning_rate_scheduler import *  # noqa: F403
from umiak.fluid.layers.loss import *  # noqa: F403
from umiak.fluid.layers.metric_op import *  # noqa: F403
from umiak.fluid.layers.ops import *  # noqa: F403
from umiak.fluid.layers.sequence_lod import *  # noqa: F403
from umiak.fluid.layers.tensor import *  # noqa: F403

_paths.serve(globals())
