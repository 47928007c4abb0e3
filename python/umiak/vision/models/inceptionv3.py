"""Inception v3 (Szegedy, Vanhoucke, Ioffe, Shlens and Wojna)."""

from typing import Any

from umiak import nn
from umiak._core import Tensor, ops
from umiak.vision.models._parts import HAPI_URL, chain, old_dropout, uniform, variant
from umiak.vision.ops import ConvNormActivation as Conv

__all__ = ["InceptionV3", "inception_v3"]


class Branches(nn.Layer):
    """Joins the channels of several branches, each a dict of layers by name.

    Those are called in turn, except that a last two whose names end in a and b stand side by side.
    """

    def __init__(self, *branches: dict[str, nn.Layer]) -> None:
        super().__init__()
        self._branches = [list(branch) for branch in branches]
        for branch in branches:
            for name, layer in branch.items():
                self.add_sublayer(name, layer)

    def forward(self, input: Tensor) -> Tensor:
        results = []
        for names in self._branches:
            x, ends = input, 2 if names[-1].endswith("b") else 1
            for name in names[:-ends]:
                x = getattr(self, name)(x)
            results += [getattr(self, name)(x) for name in names[-ends:]]
        return ops.concat(results, 1)


def _branch(stem: str, *layers: nn.Layer) -> dict[str, nn.Layer]:
    return {f"{stem}_{number}": layer for number, layer in enumerate(layers, 1)}


def _halving(inputs: int, outputs: int) -> nn.Layer:
    return Conv(inputs, outputs, 3, 2, 0)


def _averaging(inputs: int, outputs: int) -> dict[str, nn.Layer]:
    pool = nn.AvgPool2D(3, 1, 1, exclusive=False)
    return {"branch_pool": pool, "branch_pool_conv": Conv(inputs, outputs, 1)}


def _fork(stem: str) -> dict[str, nn.Layer]:
    return {f"{stem}a": Conv(384, 384, (1, 3)), f"{stem}b": Conv(384, 384, (3, 1))}


def _block_a(inputs: int, pooled: int) -> nn.Layer:
    return Branches(
        {"branch1x1": Conv(inputs, 64, 1)},
        _branch("branch5x5", Conv(inputs, 48, 1), Conv(48, 64, 5)),
        _branch("branch3x3dbl", Conv(inputs, 64, 1), Conv(64, 96), Conv(96, 96)),
        _averaging(inputs, pooled),
    )


def _block_b() -> nn.Layer:
    return Branches(
        {"branch3x3": _halving(288, 384)},
        _branch("branch3x3dbl", Conv(288, 64, 1), Conv(64, 96), _halving(96, 96)),
        {"branch_pool": nn.MaxPool2D(3, 2)},
    )


def _block_c(width: int) -> nn.Layer:
    row, column = (1, 7), (7, 1)
    return Branches(
        {"branch1x1": Conv(768, 192, 1)},
        _branch(
            "branch7x7", Conv(768, width, 1), Conv(width, width, row), Conv(width, 192, column)
        ),
        _branch(
            "branch7x7dbl",
            Conv(768, width, 1),
            *(Conv(width, width, size) for size in (column, row, column)),
            Conv(width, 192, row),
        ),
        _averaging(768, 192),
    )


def _block_d() -> nn.Layer:
    return Branches(
        _branch("branch3x3", Conv(768, 192, 1), _halving(192, 320)),
        _branch(
            "branch7x7x3",
            Conv(768, 192, 1),
            Conv(192, 192, (1, 7)),
            Conv(192, 192, (7, 1)),
            _halving(192, 192),
        ),
        {"branch_pool": nn.MaxPool2D(3, 2)},
    )


def _block_e(inputs: int) -> nn.Layer:
    return Branches(
        {"branch1x1": Conv(inputs, 320, 1)},
        _branch("branch3x3", Conv(inputs, 384, 1)) | _fork("branch3x3_2"),
        _branch("branch3x3dbl", Conv(inputs, 448, 1), Conv(448, 384)) | _fork("branch3x3dbl_3"),
        _averaging(inputs, 192),
    )


class InceptionV3(nn.Layer):
    """A stem and eleven blocks; then, if wanted, a mean over space and the classes."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        self.inception_stem = chain(
            conv_1a_3x3=_halving(3, 32),
            conv_2a_3x3=Conv(32, 32, padding=0),
            conv_2b_3x3=Conv(32, 64),
            max_pool=nn.MaxPool2D(3, 2),
            conv_3b_1x1=Conv(64, 80, 1),
            conv_4a_3x3=Conv(80, 192, padding=0),
            last_pool=nn.MaxPool2D(3, 2),
        )
        self.inception_block_list = nn.Sequential(
            *(_block_a(192, 32), _block_a(256, 64), _block_a(288, 64), _block_b()),
            *(_block_c(width) for width in (128, 160, 160, 192)),
            *(_block_d(), _block_e(1280), _block_e(2048)),
        )
        if with_pool:
            self.avg_pool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.dropout, self.fc = old_dropout(0.2), nn.Linear(2048, num_classes, uniform(2048))

    def forward(self, x: Tensor) -> Any:
        x = self.inception_block_list(self.inception_stem(x))
        x = self.avg_pool(x) if self.with_pool else x
        return self.fc(self.dropout(x.flatten(1))) if self.num_classes > 0 else x


inception_v3 = variant(
    "inception_v3", InceptionV3, HAPI_URL.format("inception_v3"), "649a4547c3243e8b59c656f41fe330b8"
)
