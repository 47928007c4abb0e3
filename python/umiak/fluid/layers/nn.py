"""The layers, by the module that Paddle kept most of them in."""

from umiak.fluid.layers._arithmetic import *  # noqa: F403
from umiak.fluid.layers._callbacks import *  # noqa: F403
from umiak.fluid.layers._image import *  # noqa: F403
from umiak.fluid.layers._network import *  # noqa: F403
from umiak.fluid.layers._recurrent import *  # noqa: F403
from umiak.fluid.layers._shape import *  # noqa: F403
from umiak.fluid.layers.loss import *  # noqa: F403
from umiak.fluid.layers.ops import *  # noqa: F403
from umiak.fluid.layers.sequence_lod import *  # noqa: F403
