"""AlexNet (Krizhevsky, Sutskever and Hinton)."""

from typing import Any

from umiak import nn
from umiak._core import Tensor
from umiak._core.functional import relu
from umiak.vision.models._parts import CLAS_URL, chain, old_dropout, uniform, variant

__all__ = ["AlexNet", "alexnet"]


def _conv(inputs: int, outputs: int, size: int, stride: int = 1, padding: int = 1) -> nn.Layer:
    first = uniform(inputs * size**2)
    return nn.Conv2D(inputs, outputs, size, stride, padding, weight_attr=first, bias_attr=first)


def _pooled(conv: nn.Layer) -> nn.Layer:
    return chain(_conv=conv, relu=nn.ReLU(), _pool=nn.MaxPool2D(3, 2))


class AlexNet(nn.Layer):
    """Five convolutions; then, for images of 224x224, three linear layers if there are classes."""

    def __init__(self, num_classes: int = 1000) -> None:
        super().__init__()
        self.num_classes = num_classes
        self._conv1, self._conv2 = _pooled(_conv(3, 64, 11, 4, 2)), _pooled(_conv(64, 192, 5, 1, 2))
        self._conv3, self._conv4 = _conv(192, 384, 3), _conv(384, 256, 3)
        self._conv5 = _pooled(_conv(256, 256, 3))
        if num_classes > 0:
            first = uniform(9216)
            self._drop1, self._fc6 = old_dropout(0.5), nn.Linear(9216, 4096, first, first)
            self._drop2, self._fc7 = old_dropout(0.5), nn.Linear(4096, 4096, first, first)
            self._fc8 = nn.Linear(4096, num_classes, first, first)

    def forward(self, inputs: Tensor) -> Any:
        x = self._conv2(self._conv1(inputs))
        x = self._conv5(relu(self._conv4(relu(self._conv3(x)))))
        if self.num_classes <= 0:
            return x
        x = relu(self._fc6(self._drop1(x.flatten(1))))
        return self._fc8(relu(self._fc7(self._drop2(x))))


alexnet = variant(
    "alexnet", AlexNet, CLAS_URL.format("AlexNet"), "7f0f9f737132e02732d75a1459d98a43"
)
