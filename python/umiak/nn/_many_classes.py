"""Classifiers that score few of their many classes for each sample."""

from collections.abc import Sequence
from itertools import pairwise

from umiak._core import Tensor, ops
from umiak._parameters.parameter import AttrLike
from umiak.nn import functional as F
from umiak.nn._containers import LayerList, ParameterList
from umiak.nn._functions.many_classes import cluster_logs
from umiak.nn._layer import Layer


class HSigmoidLoss(Layer):
    """Applies `functional.hsigmoid_loss`. With `is_custom`, `num_classes` counts inner nodes."""

    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=ops.get_default_dtype())
        if num_classes < 2 and not is_custom:
            raise ValueError(f"HSigmoidLoss: needs at least two classes, got {num_classes}")
        self._num_classes, self._is_sparse, self._name = num_classes, is_sparse, name
        nodes = num_classes if is_custom else num_classes - 1
        self.weight = self.create_parameter([nodes, feature_size], weight_attr)
        self.bias = self.create_parameter([nodes, 1], bias_attr, is_bias=True)

    def forward(
        self,
        input: Tensor,
        label: Tensor,
        path_table: Tensor | None = None,
        path_code: Tensor | None = None,
    ) -> Tensor:
        tree = self._num_classes, self.weight, self.bias, path_table, path_code
        return F.hsigmoid_loss(input, label, *tree, self._is_sparse)


class AdaptiveLogSoftmaxWithLoss(Layer):
    """Applies `functional.adaptive_log_softmax_with_loss`, for classes in order of frequency.

    Each cluster's projection is `div_value` times narrower than the one before.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        div_value: float = 4.0,
        head_bias: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=ops.get_default_dtype())
        bounds = [0, *cutoffs, n_classes]
        if any(low >= high or low != int(low) for low, high in pairwise(bounds)):
            raise ValueError(
                f"AdaptiveLogSoftmaxWithLoss: cutoffs must be rising integers between 0 and "
                f"{n_classes}, got {list(cutoffs)}"
            )
        self.in_features, self.n_classes, self.div_value = in_features, n_classes, div_value
        self.cutoffs = [int(bound) for bound in bounds[1:]]
        self.shortlist_size, self.n_clusters = self.cutoffs[0], len(cutoffs)
        self.head_size = self.shortlist_size + self.n_clusters
        self.head_weight = self.create_parameter([in_features, self.head_size], weight_attr)
        self.head_bias = self.create_parameter(
            [self.head_size], bias_attr if head_bias else False, is_bias=True
        )
        self.tail_weights = LayerList()
        for cluster, (low, high) in enumerate(pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**cluster)
            shapes = [in_features, width], [width, high - low]
            self.tail_weights.append(
                ParameterList(self.create_parameter(shape, weight_attr) for shape in shapes)
            )

    def forward(self, input: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        tails = [list(weights) for weights in self.tail_weights]
        return F.adaptive_log_softmax_with_loss(
            input, label, self.head_weight, tails, self.cutoffs, self.head_bias
        )

    def log_prob(self, input: Tensor) -> Tensor:
        """Returns the log-probabilities of all classes."""
        head = F.log_softmax(F.linear(input, self.head_weight, self.head_bias))
        tails = (
            cluster_logs(input, weights) + head[..., column, None]
            for column, weights in enumerate(self.tail_weights, self.shortlist_size)
        )
        return ops.concat([head[..., : self.shortlist_size], *tails], -1)

    def predict(self, input: Tensor) -> Tensor:
        """Returns the likeliest class of each sample."""
        return self.log_prob(input).argmax(-1)
