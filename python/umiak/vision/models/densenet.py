"""Densely connected networks (Huang, Liu, van der Maaten and Weinberger)."""

from typing import Any

from umiak import nn
from umiak._core import Tensor, ops
from umiak.vision.models._parts import (
    CLAS_URL,
    Variant,
    chain,
    old_dropout,
    plain_conv,
    uniform,
    variant,
)

__all__ = ["DenseNet", "densenet121", "densenet161", "densenet169", "densenet201", "densenet264"]

# By depth: the channels that each layer adds, and the layers of each block.
_FORMS = {
    121: (32, (6, 12, 24, 16)),
    161: (48, (6, 12, 36, 24)),
    169: (32, (6, 12, 32, 32)),
    201: (32, (6, 12, 48, 32)),
    264: (32, (6, 12, 64, 48)),
}


def _norm_and_conv(inputs: int, outputs: int, size: int) -> nn.Layer:
    return chain(_batch_norm=nn.BatchNorm(inputs, "relu"), _conv=plain_conv(inputs, outputs, size))


class DenseLayer(nn.Layer):
    """Appends `growth` channels to its input."""

    def __init__(self, inputs: int, growth: int, bn_size: int, dropout: float) -> None:
        super().__init__()
        self.bn_ac_func1 = _norm_and_conv(inputs, bn_size * growth, 1)
        self.bn_ac_func2 = _norm_and_conv(bn_size * growth, growth, 3)
        self.dropout_func = old_dropout(dropout) if dropout else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return ops.concat([x, self.dropout_func(self.bn_ac_func2(self.bn_ac_func1(x)))], 1)


class DenseNet(nn.Layer):
    """A stem and four dense blocks; then, if wanted, a mean over space and the classes."""

    def __init__(
        self,
        layers: int = 121,
        bn_size: int = 4,
        dropout: float = 0.0,
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__()
        if layers not in _FORMS:
            raise AssertionError(f"DenseNet: layers must be one of {list(_FORMS)}, got {layers}")
        self.num_classes, self.with_pool = num_classes, with_pool
        growth, depths = _FORMS[layers]
        width = 2 * growth
        self.conv1_func = chain(
            _conv=plain_conv(3, width, 7, 2), _batch_norm=nn.BatchNorm(width, "relu")
        )
        self.pool2d_max = nn.MaxPool2D(3, 2, 1)
        for stage, depth in enumerate(depths, 2):
            block = {
                f"conv{stage}_{i + 1}": DenseLayer(width + i * growth, growth, bn_size, dropout)
                for i in range(depth)
            }
            self.add_sublayer(f"db_conv_{stage}", nn.Sequential(block))
            width += depth * growth
            if stage <= len(depths):
                narrowing = _norm_and_conv(width, width := width // 2, 1)
                transition = chain(conv_ac_func=narrowing, pool2d_avg=nn.AvgPool2D(2, 2))
                self.add_sublayer(f"tr_conv{stage}_blk", transition)
        self.batch_norm = nn.BatchNorm(width, "relu")
        self._features = list(self._sub_layers)
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.out = nn.Linear(width, num_classes, uniform(width))

    def forward(self, input: Tensor) -> Any:
        for name in self._features:
            input = getattr(self, name)(input)
        x = self.pool2d_avg(input) if self.with_pool else input
        return self.out(x.flatten(1)) if self.num_classes > 0 else x


def _variant(layers: int, md5sum: str) -> Variant[DenseNet]:
    url = CLAS_URL.format(f"DenseNet{layers}")
    return variant(f"densenet{layers}", DenseNet, url, md5sum, layers=layers)


densenet121 = _variant(121, "db1b239ed80a905290fd8b01d3af08e4")
densenet161 = _variant(161, "62158869cb315098bd25ddbfd308a853")
densenet169 = _variant(169, "82cc7c635c3f19098c748850efb2d796")
densenet201 = _variant(201, "16ca29565a7712329cf9e36e02caaf58")
densenet264 = _variant(264, "3270ce516b85370bba88cfdd9f60bff4")
