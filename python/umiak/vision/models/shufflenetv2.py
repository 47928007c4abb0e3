"""ShuffleNet V2 (Ma, Zhang, Zheng and Sun)."""

from collections.abc import Callable
from functools import partial
from typing import Any

from umiak import nn
from umiak._core import Tensor, functional, ops
from umiak.vision.models._parts import HAPI_URL, Variant, variant
from umiak.vision.ops import ConvNormActivation as Conv

__all__ = [
    "ShuffleNetV2",
    "shufflenet_v2_swish",
    "shufflenet_v2_x0_5",
    "shufflenet_v2_x0_25",
    "shufflenet_v2_x0_33",
    "shufflenet_v2_x1_0",
    "shufflenet_v2_x1_5",
    "shufflenet_v2_x2_0",
]

# By scale: the widths of the three stages and of the last convolution.
_WIDTHS = {
    0.25: (24, 48, 96, 512),
    0.33: (32, 64, 128, 512),
    0.5: (48, 96, 192, 1024),
    1.0: (116, 232, 464, 1024),
    1.5: (176, 352, 704, 1024),
    2.0: (224, 488, 976, 2048),
}
_DEPTHS = (4, 8, 4)
_ACTIVATIONS = {"relu": nn.ReLU, "swish": nn.Swish, None: None}


def _depthwise(width: int, stride: int) -> nn.Layer:
    return Conv(width, width, 3, stride, groups=width, activation_layer=None)


def _interleave(first: Tensor, second: Tensor) -> Tensor:
    return functional.channel_shuffle(ops.concat([first, second], 1), 2)


class InvertedResidual(nn.Layer):
    """Transforms half of the channels, and interleaves them with the others."""

    def __init__(self, half: int, pointwise: Callable[[int, int], nn.Layer]) -> None:
        super().__init__()
        self._conv_pw, self._conv_dw = pointwise(half, half), _depthwise(half, 1)
        self._conv_linear = pointwise(half, half)

    def forward(self, x: Tensor) -> Tensor:
        kept, changed = x.chunk(2, 1)
        return _interleave(kept, self._conv_linear(self._conv_dw(self._conv_pw(changed))))


class InvertedResidualDS(nn.Layer):
    """Interleaves two branches that halve the size."""

    def __init__(self, inputs: int, half: int, pointwise: Callable[[int, int], nn.Layer]) -> None:
        super().__init__()
        self._conv_dw_1, self._conv_linear_1 = _depthwise(inputs, 2), pointwise(inputs, half)
        self._conv_pw_2, self._conv_dw_2 = pointwise(inputs, half), _depthwise(half, 2)
        self._conv_linear_2 = pointwise(half, half)

    def forward(self, x: Tensor) -> Tensor:
        first = self._conv_linear_1(self._conv_dw_1(x))
        return _interleave(first, self._conv_linear_2(self._conv_dw_2(self._conv_pw_2(x))))


class ShuffleNetV2(nn.Layer):
    """A stem and three stages of blocks; then, if wanted, a mean over space and the classes."""

    def __init__(
        self,
        scale: float = 1.0,
        act: str | None = "relu",
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__()
        if scale not in _WIDTHS or act not in _ACTIVATIONS:
            raise NotImplementedError(
                f"ShuffleNetV2: needs a scale in {list(_WIDTHS)} and an act in "
                f"{list(_ACTIVATIONS)}, got {scale} and {act!r}"
            )
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        pointwise = partial(Conv, kernel_size=1, activation_layer=_ACTIVATIONS[act])
        *widths, last = _WIDTHS[scale]
        self._conv1 = Conv(3, inputs := 24, stride=2, activation_layer=_ACTIVATIONS[act])
        self._max_pool = nn.MaxPool2D(3, 2, 1)
        for stage, (width, depth) in enumerate(zip(widths, _DEPTHS, strict=True), 2):
            self.add_sublayer(f"{stage}_1", InvertedResidualDS(inputs, width // 2, pointwise))
            for number in range(2, depth + 1):
                self.add_sublayer(f"{stage}_{number}", InvertedResidual(width // 2, pointwise))
            inputs = width
        self._last_conv = pointwise(inputs, last)
        self._features = list(self._sub_layers)
        if with_pool:
            self._pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self._fc = nn.Linear(last, num_classes)

    def forward(self, inputs: Tensor) -> Any:
        for name in self._features:
            inputs = getattr(self, name)(inputs)
        x = self._pool2d_avg(inputs) if self.with_pool else inputs
        return self._fc(x.flatten(1)) if self.num_classes > 0 else x


def _variant(ending: str, md5sum: str, **settings: Any) -> Variant[ShuffleNetV2]:
    name = f"shufflenet_v2_{ending}"
    return variant(name, ShuffleNetV2, HAPI_URL.format(name), md5sum, **settings)


shufflenet_v2_x0_25 = _variant("x0_25", "1e509b4c140eeb096bb16e214796d03b", scale=0.25)
shufflenet_v2_x0_33 = _variant("x0_33", "3d7b3ab0eaa5c0927ff1026d31b729bd", scale=0.33)
shufflenet_v2_x0_5 = _variant("x0_5", "5e5cee182a7793c4e4c73949b1a71bd4", scale=0.5)
shufflenet_v2_x1_0 = _variant("x1_0", "122d42478b9e81eb49f8a9ede327b1a4", scale=1.0)
shufflenet_v2_x1_5 = _variant("x1_5", "faced5827380d73531d0ee027c67826d", scale=1.5)
shufflenet_v2_x2_0 = _variant("x2_0", "cd3dddcd8305e7bcd8ad14d1c69a5784", scale=2.0)
shufflenet_v2_swish = _variant("swish", "adde0aa3b023e5b0c94a68be1c394b84", act="swish")
