"""VGG (Simonyan and Zisserman)."""

from collections.abc import Sequence
from typing import Any, Protocol

from umiak import nn
from umiak._core import Tensor
from umiak.vision.models._parts import HAPI_URL, with_weights

__all__ = ["VGG", "vgg11", "vgg13", "vgg16", "vgg19"]

_WIDTHS = (64, 128, 256, 512, 512)


class VGG(nn.Layer):
    """The given features; then, if wanted, their means in 7x7 cells and three linear layers."""

    def __init__(self, features: nn.Layer, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.features, self.num_classes, self.with_pool = features, num_classes, with_pool
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((7, 7))
        if num_classes > 0:
            self.classifier = nn.Sequential(
                *(nn.Linear(512 * 7 * 7, 4096), nn.ReLU(), nn.Dropout()),
                *(nn.Linear(4096, 4096), nn.ReLU(), nn.Dropout()),
                nn.Linear(4096, num_classes),
            )

    def forward(self, x: Tensor) -> Any:
        x = self.features(x)
        x = self.avgpool(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


def make_layers(cfg: Sequence[int | str], batch_norm: bool = False) -> nn.Sequential:
    """Returns a 3x3 convolution and a ReLU for each width, and a max pooling for each "M"."""
    layers, inputs = nn.Sequential(), 3
    for width in cfg:
        if width == "M":
            layers.append(nn.MaxPool2D(2, 2))
        else:
            layers.append(nn.Conv2D(inputs, inputs := int(width), 3, padding=1))
            layers.extend([nn.BatchNorm2D(inputs), nn.ReLU()] if batch_norm else [nn.ReLU()])
    return layers


class _Variant(Protocol):
    def __call__(self, pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
        """Returns this VGG; if `pretrained`, with Paddle's weights from ImageNet."""


def _variant(name: str, depths: Sequence[int], md5sum: str | None = None) -> _Variant:
    def build(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
        stages = zip(_WIDTHS, depths, strict=True)
        widths: list[Any] = [item for width, depth in stages for item in [*[width] * depth, "M"]]
        network = VGG(make_layers(widths, batch_norm), **kwargs)
        if pretrained:
            with_weights(network, HAPI_URL.format(name), None if batch_norm else md5sum)
        return network

    build.__name__ = build.__qualname__ = name
    build.__doc__ = _Variant.__call__.__doc__
    return build


vgg11 = _variant("vgg11", (1, 1, 2, 2, 2))
vgg13 = _variant("vgg13", (2, 2, 2, 2, 2))
vgg16 = _variant("vgg16", (2, 2, 3, 3, 3), "89bbffc0f87d260be9b8cdc169c991c4")
vgg19 = _variant("vgg19", (2, 2, 4, 4, 4), "23b18bb13d8894f60f54e642be79a0dd")
