"""`base.core` as it was in Paddle 1.x."""

from umiak.base.core import *  # noqa: F403
from umiak.base.core import LoDTensor
from umiak.device.cuda import device_count as get_cuda_device_count  # noqa: F401
from umiak.fluid._predictor import *  # noqa: F403

Tensor = LoDTensor
