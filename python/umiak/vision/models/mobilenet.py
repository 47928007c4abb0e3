"""The three MobileNets (Howard, Sandler and others). `scale` multiplies their widths."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

from umiak import nn
from umiak._core import Tensor
from umiak.vision.models._parts import HAPI_URL, Network, chain, plain_conv, with_weights
from umiak.vision.ops import ConvNormActivation as Conv

__all__ = [
    "MobileNetV1",
    "MobileNetV2",
    "MobileNetV3Large",
    "MobileNetV3Small",
    "mobilenet_v1",
    "mobilenet_v2",
    "mobilenet_v3_large",
    "mobilenet_v3_small",
]

# Each block's name, width and stride.
_V1 = (
    *(("2_1", 64, 1), ("2_2", 128, 2), ("3_1", 128, 1), ("3_2", 256, 2)),
    *(("4_1", 256, 1), ("4_2", 512, 2), *((f"5_{i}", 512, 1) for i in range(1, 6))),
    *(("5_6", 1024, 2), ("6", 1024, 1)),
)
# Each stage's expansion, width, blocks and first stride.
_V2 = (
    *((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2)),
    *((6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)),
)
# Each block's kernel size, inner width, width, whether it has a gate, activation and stride.
_V3_SMALL = (
    (3, 16, 16, True, nn.ReLU, 2),
    (3, 72, 24, False, nn.ReLU, 2),
    (3, 88, 24, False, nn.ReLU, 1),
    (5, 96, 40, True, nn.Hardswish, 2),
    *[(5, 240, 40, True, nn.Hardswish, 1)] * 2,
    (5, 120, 48, True, nn.Hardswish, 1),
    (5, 144, 48, True, nn.Hardswish, 1),
    (5, 288, 96, True, nn.Hardswish, 2),
    *[(5, 576, 96, True, nn.Hardswish, 1)] * 2,
)
_V3_LARGE = (
    (3, 16, 16, False, nn.ReLU, 1),
    (3, 64, 24, False, nn.ReLU, 2),
    (3, 72, 24, False, nn.ReLU, 1),
    (5, 72, 40, True, nn.ReLU, 2),
    *[(5, 120, 40, True, nn.ReLU, 1)] * 2,
    (3, 240, 80, False, nn.Hardswish, 2),
    (3, 200, 80, False, nn.Hardswish, 1),
    *[(3, 184, 80, False, nn.Hardswish, 1)] * 2,
    (3, 480, 112, True, nn.Hardswish, 1),
    (3, 672, 112, True, nn.Hardswish, 1),
    (5, 672, 160, True, nn.Hardswish, 2),
    *[(5, 960, 160, True, nn.Hardswish, 1)] * 2,
)


def _rounded(width: float) -> int:
    """Returns the nearest multiple of 8 that is no more than a tenth smaller."""
    nearest = max(8, int(width + 4) // 8 * 8)
    return nearest + 8 * (nearest < 0.9 * width)


class Residual(nn.Sequential):
    """Adds its input to the result."""

    def forward(self, input: Any) -> Any:
        return input + super().forward(input)


def _block(inputs: int, outputs: int, stride: int, **layers: nn.Layer | None) -> nn.Layer:
    kind = Residual if (inputs, stride) == (outputs, 1) else nn.Sequential
    return kind(*chain(**layers).named_children())


class MobileNetV1(nn.Layer):
    """Separable convolutions; then, if wanted, a mean over space and the classes."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        self.conv1 = Conv(3, width := int(32 * scale), stride=2)
        for name, outputs, stride in _V1:
            separable = chain(
                _depthwise_conv=Conv(width, width, stride=stride, groups=width),
                _pointwise_conv=Conv(width, width := int(outputs * scale), 1),
            )
            self.add_sublayer(f"conv{name}", separable)
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.fc = nn.Linear(width, num_classes)

    def forward(self, x: Tensor) -> Any:
        x = self.conv1(x)
        for name, _, _ in _V1:
            x = getattr(self, f"conv{name}")(x)
        x = self.pool2d_avg(x) if self.with_pool else x
        return self.fc(x.flatten(1)) if self.num_classes > 0 else x


class MobileNetV2(nn.Layer):
    """Inverted residual blocks; then, if wanted, a mean over space and the classes."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        conv = partial(Conv, activation_layer=nn.ReLU6)
        self.features = nn.Sequential(conv(3, width := _rounded(32 * scale), stride=2))
        for expansion, outputs, count, first_stride in _V2:
            for stride in (first_stride, *[1] * (count - 1)):
                inputs, inner, width = width, width * expansion, _rounded(outputs * scale)
                layers = nn.Sequential(
                    *([] if expansion == 1 else [conv(inputs, inner, 1)]),
                    conv(inner, inner, stride=stride, groups=inner),
                    plain_conv(inner, width, 1),
                    nn.BatchNorm2D(width),
                )
                self.features.append(_block(inputs, width, stride, conv=layers))
        self.last_channel = _rounded(1280 * max(1, scale))
        self.features.append(conv(width, self.last_channel, 1))
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Dropout(0.2), nn.Linear(self.last_channel, num_classes)
            )

    def forward(self, x: Tensor) -> Any:
        x = self.features(x)
        x = self.pool2d_avg(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


class SqueezeExcitation(nn.Sequential):
    """Multiplies each channel by a gate, which it computes from the means of all."""

    def __init__(self, width: int) -> None:
        super().__init__(
            ("avgpool", nn.AdaptiveAvgPool2D(1)),
            ("fc1", nn.Conv2D(width, inner := _rounded(width // 4), 1)),
            ("activation", nn.ReLU()),
            ("fc2", nn.Conv2D(inner, width, 1)),
            ("scale_activation", nn.Hardsigmoid()),
        )

    def forward(self, input: Any) -> Any:
        return input * super().forward(input)


class MobileNetV3(nn.Layer):
    """Inverted residual blocks with gates; then, if wanted, a mean over space and the classes."""

    def __init__(
        self, blocks: Sequence[Any], hidden: int, scale: float, num_classes: int, with_pool: bool
    ) -> None:
        super().__init__()
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        conv = partial(Conv, norm_layer=partial(nn.BatchNorm2D, momentum=0.99, epsilon=0.001))
        width = _rounded(16 * scale)
        self.conv = conv(3, width, stride=2, activation_layer=nn.Hardswish)
        self.blocks = nn.Sequential()
        for size, expanded, outputs, has_gate, activation, stride in blocks:
            inputs, inner, width = width, _rounded(expanded * scale), _rounded(outputs * scale)
            active = partial(conv, activation_layer=activation)
            block = _block(
                *(inputs, width, stride),
                expand_conv=None if inner == inputs else active(inputs, inner, 1),
                bottleneck_conv=active(inner, inner, size, stride, groups=inner),
                mid_se=SqueezeExcitation(inner) if has_gate else None,
                linear_conv=conv(inner, width, 1, activation_layer=None),
            )
            self.blocks.append(block)
        self.lastconv = conv(width, 6 * width, 1, activation_layer=nn.Hardswish)
        self.last_channel = _rounded(hidden * scale)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Linear(6 * width, self.last_channel),
                nn.Hardswish(),
                nn.Dropout(0.2),
                nn.Linear(self.last_channel, num_classes),
            )

    def forward(self, x: Tensor) -> Any:
        x = self.lastconv(self.blocks(self.conv(x)))
        x = self.avgpool(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


class MobileNetV3Small(MobileNetV3):
    """MobileNetV3 with eleven blocks."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_V3_SMALL, 1024, scale, num_classes, with_pool)


class MobileNetV3Large(MobileNetV3):
    """MobileNetV3 with fifteen blocks."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_V3_LARGE, 1280, scale, num_classes, with_pool)


class _Variant(Protocol[Network]):
    def __call__(self, pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> Network:
        """Returns this MobileNet; if `pretrained`, with Paddle's weights for a scale of 1."""


def _variant(name: str, kind: Callable[..., Network], file: str, md5sum: str) -> _Variant[Network]:
    def build(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> Network:
        network = kind(scale, **kwargs)
        if pretrained:
            with_weights(network, HAPI_URL.format(file), md5sum if scale == 1 else None)
        return network

    build.__name__ = build.__qualname__ = name
    build.__doc__ = _Variant.__call__.__doc__
    return build


mobilenet_v1 = _variant(
    "mobilenet_v1", MobileNetV1, "mobilenetv1_1.0", "3033ab1975b1670bef51545feb65fc45"
)
mobilenet_v2 = _variant(
    "mobilenet_v2", MobileNetV2, "mobilenet_v2_x1.0", "0340af0a901346c8d46f4529882fb63d"
)
mobilenet_v3_small = _variant(
    "mobilenet_v3_small",
    MobileNetV3Small,
    "mobilenet_v3_small_x1.0",
    "34fe0e7c1f8b00b2b056ad6788d0590c",
)
mobilenet_v3_large = _variant(
    "mobilenet_v3_large",
    MobileNetV3Large,
    "mobilenet_v3_large_x1.0",
    "118db5792b4e183b925d8e8e334db3df",
)
