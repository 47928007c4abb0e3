"""Losses. Most give a column, with a value for each sample."""

from typing import Any

from umiak._core import Tensor, as_dtype
from umiak.fluid.layer_helper import LayerHelper
from umiak.fluid.layers._arithmetic import reduce_mean
from umiak.fluid.layers._emit import Name, apply, apply_all, constant

__all__ = [
    "cos_sim",
    "cross_entropy",
    "huber_loss",
    "label_smooth",
    "log_loss",
    "mse_loss",
    "sigmoid_cross_entropy_with_logits",
    "smooth_l1",
    "softmax_with_cross_entropy",
    "square_error_cost",
]


def cross_entropy(
    input: Tensor, label: Tensor, soft_label: bool = False, ignore_index: int = -100
) -> Tensor:
    """Returns minus the logarithm of the probability that `input` gives each label."""
    if soft_label:
        return apply(
            "cross_entropy", X=input, Label=label, soft_label=True, ignore_index=ignore_index
        )
    return apply("cross_entropy2", X=input, Label=label, ignore_index=ignore_index)


def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """Returns the cross-entropy of the softmax, and that too if asked. It is always stable."""
    loss, softmax = apply_all(
        "softmax_with_cross_entropy",
        None,
        "Softmax Loss",
        Logits=logits,
        Label=label,
        soft_label=bool(soft_label),
        ignore_index=ignore_index,
        axis=axis,
    )
    return (loss, softmax) if return_softmax else loss


def sigmoid_cross_entropy_with_logits(
    x: Tensor, label: Tensor, ignore_index: int = -100, name: Name = None, normalize: bool = False
) -> Tensor:
    """Returns each element's cross-entropy; with `normalize`, over the number not ignored."""
    return apply(
        "sigmoid_cross_entropy_with_logits",
        name,
        X=x,
        Label=label,
        ignore_index=ignore_index,
        normalize=normalize,
    )


def log_loss(input: Tensor, label: Tensor, epsilon: float = 1e-4, name: Name = None) -> Tensor:
    """Returns the cross-entropy of probabilities, with `epsilon` added inside both logarithms."""
    return apply("log_loss", name, Predicted=input, Labels=label, epsilon=epsilon)


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    """Returns the squared differences."""
    helper = LayerHelper("square_error_cost", input=input, label=label)
    return helper._apply("square", X=helper._apply("elementwise_sub", X=input, Y=label))


def mse_loss(input: Tensor, label: Tensor) -> Tensor:
    """Returns the mean squared difference."""
    return reduce_mean(square_error_cost(input, label))


def smooth_l1(
    x: Tensor,
    y: Tensor,
    inside_weight: Tensor | None = None,
    outside_weight: Tensor | None = None,
    sigma: float | None = None,
) -> Tensor:
    """Returns each sample's sum of a loss that is quadratic within `1 / sigma**2`, then linear."""
    return apply_all(
        "smooth_l1_loss",
        None,
        "Diff Out",
        X=x,
        Y=y,
        InsideWeight=inside_weight,
        OutsideWeight=outside_weight,
        sigma=1.0 if sigma is None else float(sigma),
    )[0]


def huber_loss(input: Tensor, label: Tensor, delta: float) -> Tensor:
    """Returns a loss that is quadratic within `delta` of the label, and linear beyond."""
    return apply_all("huber_loss", None, "Residual Out", X=input, Y=label, delta=float(delta))[0]


def cos_sim(X: Tensor, Y: Tensor) -> Tensor:
    """Returns the cosine between each row of `X` and the same, or the only, row of `Y`."""
    return apply("cos_sim", X=X, Y=Y)


def label_smooth(
    label: Tensor,
    prior_dist: Tensor | None = None,
    epsilon: float = 0.1,
    dtype: Any = "float32",
    name: Name = None,
) -> Tensor:
    """Returns `(1 - epsilon) * label + epsilon * prior_dist`, by default of a uniform prior."""
    if as_dtype(dtype) not in (label.dtype, as_dtype("float32")):
        raise ValueError(f"label_smooth: the result has the label's dtype, {label.dtype}")
    return apply(
        "label_smooth", name, X=constant(label), PriorDist=prior_dist, epsilon=float(epsilon)
    )
