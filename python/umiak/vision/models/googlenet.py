"""GoogLeNet (Szegedy and others), in the form that Paddle's weights were trained for."""

from typing import Any

from umiak import nn
from umiak._core import Tensor, ops
from umiak._core.functional import relu
from umiak.vision.models._parts import CLAS_URL, chain, old_dropout, plain_conv, uniform, variant

__all__ = ["GoogLeNet", "googlenet"]


def _conv(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Layer:
    return chain(_conv=plain_conv(inputs, outputs, size, stride))


class Inception(nn.Layer):
    """Joins convolutions of 1x1, 3x3 and 5x5 and a max pooling. The larger two narrow first."""

    def __init__(
        self, inputs: int, ones: int, threes: tuple[int, int], fives: tuple[int, int], pooled: int
    ) -> None:
        super().__init__()
        self._conv1 = _conv(inputs, ones)
        self._conv3r, self._conv3 = _conv(inputs, threes[0]), _conv(*threes, 3)
        self._conv5r, self._conv5 = _conv(inputs, fives[0]), _conv(*fives, 5)
        self._pool, self._convprj = nn.MaxPool2D(3, 1, 1), _conv(inputs, pooled)

    def forward(self, x: Tensor) -> Tensor:
        wide = self._conv3(self._conv3r(x)), self._conv5(self._conv5r(x))
        return relu(ops.concat([self._conv1(x), *wide, self._convprj(self._pool(x))], 1))


class GoogLeNet(nn.Layer):
    """Returns the results of its last stage and of two earlier ones: if wanted pooled, and for
    images of 224x224 as classes."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        self._conv, self._pool = _conv(3, 64, 7, 2), nn.MaxPool2D(3, 2)
        self._conv_1, self._conv_2 = _conv(64, 64), _conv(64, 192, 3)
        self._ince3a = Inception(192, 64, (96, 128), (16, 32), 32)
        self._ince3b = Inception(256, 128, (128, 192), (32, 96), 64)
        self._ince4a = Inception(480, 192, (96, 208), (16, 48), 64)
        self._ince4b = Inception(512, 160, (112, 224), (24, 64), 64)
        self._ince4c = Inception(512, 128, (128, 256), (24, 64), 64)
        self._ince4d = Inception(512, 112, (144, 288), (32, 64), 64)
        self._ince4e = Inception(528, 256, (160, 320), (32, 128), 128)
        self._ince5a = Inception(832, 256, (160, 320), (32, 128), 128)
        self._ince5b = Inception(832, 384, (192, 384), (48, 128), 128)
        if with_pool:
            self._pool_5 = nn.AdaptiveAvgPool2D(1)
            self._pool_o1, self._pool_o2 = nn.AvgPool2D(5, 3), nn.AvgPool2D(5, 3)
        if num_classes > 0:
            hidden, last = uniform(2048 / 3), uniform(1024 / 3)
            self._drop, self._fc_out = old_dropout(0.4), nn.Linear(1024, num_classes, last)
            self._conv_o1, self._fc_o1 = _conv(512, 128), nn.Linear(1152, 1024, hidden)
            self._drop_o1, self._out1 = old_dropout(0.7), nn.Linear(1024, num_classes, last)
            self._conv_o2, self._fc_o2 = _conv(528, 128), nn.Linear(1152, 1024, hidden)
            self._drop_o2, self._out2 = old_dropout(0.7), nn.Linear(1024, num_classes, last)

    def forward(self, inputs: Tensor) -> Any:
        x = self._pool(self._conv_2(self._conv_1(self._pool(self._conv(inputs)))))
        first = self._ince4a(self._pool(self._ince3b(self._ince3a(x))))
        second = self._ince4d(self._ince4c(self._ince4b(first)))
        out = self._ince5b(self._ince5a(self._pool(self._ince4e(second))))
        if self.with_pool:
            out, first, second = self._pool_5(out), self._pool_o1(first), self._pool_o2(second)
        if self.num_classes > 0:
            out = self._fc_out(self._drop(out).squeeze([2, 3]))
            first = self._out1(self._drop_o1(relu(self._fc_o1(self._conv_o1(first).flatten(1)))))
            second = self._out2(self._drop_o2(self._fc_o2(self._conv_o2(second).flatten(1))))
        return out, first, second


googlenet = variant(
    "googlenet", GoogLeNet, CLAS_URL.format("GoogLeNet"), "80c06f038e905c53ab32c40eca6e26ae"
)
