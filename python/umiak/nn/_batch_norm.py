"""Layers that standardize each channel over a batch, and keep running statistics for inference."""

import math
from typing import Any, ClassVar

from umiak._collective.differentiable import sum_over
from umiak._collective.group import get_world_size, init_parallel_env
from umiak._core import Tensor, as_dtype, functional, ops
from umiak._parameters.initializer import Constant
from umiak._parameters.parameter import HALVES, AttrLike, ParamAttr
from umiak.nn._activation import activation_named
from umiak.nn._layer import Layer


class _RunningNorm(Layer):
    """As in Paddle, the running statistics are parameters that are not trained."""

    def __init__(
        self,
        channels: int,
        momentum: float,
        epsilon: float,
        attrs: tuple[AttrLike, AttrLike],
        dtype: Any,
        statistics_names: tuple[str | None, str | None],
    ) -> None:
        super().__init__(dtype="float32" if as_dtype(dtype) in HALVES else dtype)
        self._momentum, self._epsilon, self._bias_attr = momentum, epsilon, attrs[1]
        self.weight = self.create_parameter([channels], attrs[0], self._dtype, False, Constant(1))
        self.bias = self.create_parameter([channels], attrs[1], self._dtype, is_bias=True)
        self._mean, self._variance = (
            self.create_parameter(
                [channels], ParamAttr(name, Constant(start), trainable=False), self._dtype
            )
            for start, name in enumerate(statistics_names)
        )

    def _normalize(self, x: Tensor, training: bool, layout: str, running: bool | None) -> Tensor:
        tensors = self._mean, self._variance, self.weight, self.bias
        return functional.batch_norm(
            x, *tensors, training, self._momentum, self._epsilon, layout, running
        )


class BatchNorm(_RunningNorm):
    """The older batch norm, for an input of any rank, with an optional activation.

    `is_test` starts it in inference mode, and `trainable_statistics` uses the batch's statistics
    in that mode too. `in_place` only permits Paddle to save memory, and changes nothing.
    """

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        dtype: Any = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        names = moving_mean_name, moving_variance_name
        super().__init__(num_channels, momentum, epsilon, (param_attr, bias_attr), dtype, names)
        for statistic in (self._mean, self._variance):
            statistic.do_model_average = do_model_average_for_mean_and_var
        self.training = not is_test
        self._act, self._is_test, self._param_attr = act, is_test, param_attr
        self._data_layout, self._in_place = data_layout, in_place
        self._use_global_stats, self._trainable_statistics = use_global_stats, trainable_statistics

    def forward(self, input: Tensor) -> Tensor:
        running = True if self._use_global_stats else False if self._trainable_statistics else None
        out = self._normalize(input, self.training, self._data_layout, running)
        return activation_named("BatchNorm", self._act)(out) if self._act else out


class _BatchNormBase(_RunningNorm):
    """Programs name this class to find every batch norm in a model."""

    _ranks: ClassVar[tuple[int, ...]] = (2, 3, 4, 5)

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        names = (f"{name}_mean", f"{name}_variance") if name else (None, None)
        attrs = weight_attr, bias_attr
        super().__init__(num_features, momentum, epsilon, attrs, ops.get_default_dtype(), names)
        self._num_features, self._weight_attr, self._name = num_features, weight_attr, name
        self._data_format, self._use_global_stats = data_format, use_global_stats

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise ValueError(f"{type(self).__name__}: needs rank {ranks}, got shape {input.shape}")
        return self._normalize(input, self.training, self._data_format, self._use_global_stats)

    def extra_repr(self) -> str:
        parts = [
            f"num_features={self._num_features}, momentum={self._momentum}, epsilon={self._epsilon}"
        ]
        if self._data_format != "NCHW":
            parts.append(f"data_format={self._data_format}")
        if self._name:
            parts.append(f"name={self._name}")
        return ", ".join(parts)


class BatchNorm1D(_BatchNormBase):
    """Applies `functional.batch_norm` to a batch of vectors or sequences."""

    _ranks = (2, 3)

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCL",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_attr, bias_attr
        super().__init__(
            num_features, momentum, epsilon, *attrs, data_format, use_global_stats, name
        )


class BatchNorm2D(_BatchNormBase):
    """Applies `functional.batch_norm` to a batch of images."""

    _ranks = (4,)


class BatchNorm3D(_BatchNormBase):
    """Applies `functional.batch_norm` to a batch of volumes."""

    _ranks = (5,)

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCDHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_attr, bias_attr
        super().__init__(
            num_features, momentum, epsilon, *attrs, data_format, use_global_stats, name
        )


def _moments_over(channel: Any, x: Tensor, axes: list[int]) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the deviations of `x`, and the mean and variance along `axes` over all ranks."""
    own = math.prod(x.shape[axis] for axis in axes)
    if own:
        # The second term makes the mean of equal numbers exact.
        rough = x.detach().mean(axes, keepdim=True)
        sums = (rough + (x - rough).mean(axes, keepdim=True)).astype("float64") * own
    else:
        sums = x.sum(axes, keepdim=True).astype("float64")
    counts = ops.full([1], own, "float64", device=x.place)
    totals = sum_over("SyncBatchNorm", channel, ops.concat([sums.flatten(), counts]))
    count = totals[-1].detach()
    mean = (totals[:-1] / count).astype(x.dtype)
    # Deviations are summed in a second exchange, so that a large mean costs no precision.
    deviations = x - mean.reshape(sums.shape)
    variance = sum_over("SyncBatchNorm", channel, deviations.square().sum(axes)) / count
    return deviations, mean, variance


class SyncBatchNorm(_BatchNormBase):
    """A batch norm over the batches of all ranks, which must all call it."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        attrs = weight_attr, bias_attr
        super().__init__(num_features, momentum, epsilon, *attrs, data_format, None, name)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self._use_global_stats or get_world_size() == 1:
            return super().forward(x)
        channel = init_parallel_env()._channel
        axis = 1 if self._data_format.startswith("NC") else x.ndim - 1
        others = [other for other in range(x.ndim) if other != axis]
        shape = [-1 if each == axis else 1 for each in range(x.ndim)]
        wide = x.astype("float32") if x.dtype in HALVES else x

        deviations, mean, variance = _moments_over(channel, wide, others)
        if not variance.isfinite().all():
            deviations, mean, variance = _moments_over(channel, x.astype("float64"), others)
        for running, batch in ((self._mean, mean), (self._variance, variance)):
            blend = self._momentum * running + (1 - self._momentum) * batch.detach()
            running.set_value(blend.astype(running.dtype))

        gain = (variance + self._epsilon).rsqrt()
        y = deviations * (gain if self.weight is None else gain * self.weight).reshape(shape)
        return (y if self.bias is None else y + self.bias.reshape(shape)).astype(x.dtype)

    @classmethod
    def _replacement_class(cls, layer: Layer) -> "type[SyncBatchNorm]":
        return cls

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """Returns `layer` with each `BatchNorm1D`, `2D` and `3D` in it replaced by this class.

        A replacement shares the parameters, and keeps the mode and the settings.
        """
        converted = layer
        if isinstance(layer, _BatchNormBase):
            kind = cls._replacement_class(layer)
            converted = kind(layer._num_features, layer._momentum, layer._epsilon)
            kept = "training _dtype _name _data_format _use_global_stats _weight_attr _bias_attr"
            for field in (*kept.split(), "weight", "bias", "_mean", "_variance"):
                setattr(converted, field, getattr(layer, field))
        for name, child in list(layer._sub_layers.items()):
            if child is not None:
                converted.add_sublayer(name, cls.convert_sync_batchnorm(child))
        return converted
