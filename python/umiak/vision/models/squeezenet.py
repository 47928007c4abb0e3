"""SqueezeNet (Iandola and others)."""

from typing import Any

from umiak import nn
from umiak._core import Tensor, ops
from umiak._core.functional import relu
from umiak.vision.models._parts import CLAS_URL, Variant, chain, old_dropout, variant

__all__ = ["SqueezeNet", "squeezenet1_0", "squeezenet1_1"]

# By version: the stem's width, size and padding, and the fire modules that a pooling precedes.
_FORMS = {"1.0": (96, 7, 0, (1, 4, 8)), "1.1": (64, 3, 1, (1, 3, 5))}
_SQUEEZED = (16, 16, 32, 32, 48, 48, 64, 64)


def _conv(inputs: int, outputs: int, size: int) -> nn.Layer:
    return chain(_conv=nn.Conv2D(inputs, outputs, size, padding=size // 2), relu=nn.ReLU())


class Fire(nn.Layer):
    """Narrows its input, and widens that eightfold by convolutions of 1x1 and 3x3."""

    def __init__(self, inputs: int, squeezed: int) -> None:
        super().__init__()
        self._conv = _conv(inputs, squeezed, 1)
        self._conv_path1, self._conv_path2 = (_conv(squeezed, 4 * squeezed, n) for n in (1, 3))

    def forward(self, x: Tensor) -> Tensor:
        x = self._conv(x)
        return ops.concat([self._conv_path1(x), self._conv_path2(x)], 1)


class SqueezeNet(nn.Layer):
    """A stem and eight fire modules; then, if wanted, the classes and their mean over space."""

    def __init__(self, version: str, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        if version not in _FORMS:
            raise AssertionError(f"SqueezeNet: version must be in {list(_FORMS)}, got {version!r}")
        self.version, self.num_classes, self.with_pool = version, num_classes, with_pool
        width, size, padding, self._pooled = _FORMS[version]
        self._conv, self._pool = nn.Conv2D(3, width, size, 2, padding), nn.MaxPool2D(3, 2)
        for number, squeezed in enumerate(_SQUEEZED, 1):
            self.add_sublayer(f"_conv{number}", Fire(width, squeezed))
            width = 8 * squeezed
        if num_classes > 0:
            self._drop, self._conv9 = old_dropout(0.5), nn.Conv2D(width, num_classes, 1)
        if with_pool:
            self._avg_pool = nn.AdaptiveAvgPool2D(1)

    def forward(self, inputs: Tensor) -> Any:
        x = relu(self._conv(inputs))
        for number in range(1, len(_SQUEEZED) + 1):
            x = getattr(self, f"_conv{number}")(self._pool(x) if number in self._pooled else x)
        x = self._conv9(self._drop(x)) if self.num_classes > 0 else x
        return self._avg_pool(relu(x)).flatten(1) if self.with_pool else x


def _variant(version: str, md5sum: str) -> Variant[SqueezeNet]:
    ending = version.replace(".", "_")
    url = CLAS_URL.format(f"SqueezeNet{ending}")
    return variant(f"squeezenet{ending}", SqueezeNet, url, md5sum, version=version)


squeezenet1_0 = _variant("1.0", "30b95af60a2178f03cf9b66cd77e1db1")
squeezenet1_1 = _variant("1.1", "a11250d3a1f91d7131fd095ebbf09eee")
