"""Operations that vision models need beside the ordinary layers."""

from umiak._core import Tensor, deform_conv2d
from umiak._parameter import AttrLike
from umiak.nn._conv import Sizes, _ConvNd

__all__ = ["DeformConv2D", "deform_conv2d"]


class DeformConv2D(_ConvNd):
    """A convolution whose windows' elements move by computed offsets, as `deform_conv2d` says."""

    _rank = 2
    _padding: list[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
    ) -> None:
        amounts = self._per_axis("padding", padding, least=0)
        shape = in_channels, out_channels, kernel_size, stride, amounts, dilation, groups
        super().__init__(*shape, weight_attr, bias_attr, "NCHW")
        self._deformable_groups = deformable_groups

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return deform_conv2d(
            x,
            offset,
            self.weight,
            self.bias,
            self._stride,
            self._padding,
            self._dilation,
            self._deformable_groups,
            self._groups,
            mask,
        )
