"""`base.core` as it was in Paddle 1.x."""

from umiak._core import DataType
from umiak._graph.program import VariableKind
from umiak.base.core import *  # noqa: F403
from umiak.base.core import LoDTensor
from umiak.device.cuda import device_count as get_cuda_device_count  # noqa: F401
from umiak.fluid._predictor import *  # noqa: F403

Tensor = LoDTensor


class VarDesc:
    """The home of `VarType`."""

    class VarType:
        """The dtypes, and what a variable holds."""

        BOOL, UINT8, INT8 = DataType.BOOL, DataType.UINT8, DataType.INT8
        INT16, INT32, INT64 = DataType.INT16, DataType.INT32, DataType.INT64
        FP16, FP32, FP64 = DataType.FLOAT16, DataType.FLOAT32, DataType.FLOAT64
        LOD_TENSOR, SELECTED_ROWS, LOD_TENSOR_ARRAY = VariableKind
