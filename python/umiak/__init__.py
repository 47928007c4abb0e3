"""An independent implementation of the PaddlePaddle API."""

from umiak import device, linalg, nn
from umiak._core import CPUPlace, CUDAPlace, Tensor, XPUPlace
from umiak._core.ops import *
