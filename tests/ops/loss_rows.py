import numpy as np

from tests.ops.references import log_softmax, reduced, sigmoid, softmax
from tests.ops.table import DTYPE, Args, Given, Row, Unlike, X


def cross_entropy(
    x,
    label,
    weight=None,
    ignore_index=-100,
    reduction="mean",
    soft_label=False,
    axis=-1,
    use_softmax=True,
    label_smoothing=0.0,
):
    logs = np.moveaxis(log_softmax(x, axis) if use_softmax else np.log(x), axis, -1)
    classes = logs.shape[-1]
    if soft_label:
        target, counts = np.moveaxis(label, axis, -1), np.ones(logs.shape[:-1])
    else:
        labels = label.reshape(logs.shape[:-1])
        target, counts = labels[..., None] == np.arange(classes), labels != ignore_index
    target = target * (1 - label_smoothing) + label_smoothing / classes
    weights = counts * (1 if weight is None else target @ weight)
    losses = -(target * logs).sum(-1) * weights
    keeps_axis = label.ndim == x.ndim or label_smoothing > 0
    return reduced(np.expand_dims(losses, axis) if keeps_axis else losses, reduction, weights.sum())


def softmax_with_cross_entropy(x, label, soft_label=False, return_softmax=False, **more):
    more.pop("numeric_stable_mode", None)
    losses = cross_entropy(x, label, reduction="none", soft_label=soft_label, **more)
    return (losses, softmax(x)) if return_softmax else losses


def nll_loss(x, label, weight=None, ignore_index=-100, reduction="mean"):
    weight = np.ones(x.shape[1]) if weight is None else weight
    return cross_entropy(
        x=np.exp(x),
        label=label,
        weight=weight,
        ignore_index=ignore_index,
        reduction=reduction,
        axis=1,
        use_softmax=False,
    )


def binary_cross_entropy(x, label, weight=None, reduction="mean", pos_weight=1):
    losses = -(pos_weight * label * np.log(x) + (1 - label) * np.log1p(-x))
    return reduced(losses if weight is None else losses * weight, reduction)


def share(*shape):
    return X(*shape, low=0.1, high=0.9)


def target(*shape):
    return X(*shape, low=0.1, high=0.9, grad=False)


def distribution(*shape, axis=-1):
    weights = np.random.default_rng(0).integers(1, 4, shape)
    return Given(weights / weights.sum(axis, keepdims=True), grad=False)


def tensor_softmax(x, axis=None, dtype=None):
    return softmax(x, [0, 0, 1, 0, 1][x.ndim] if axis is None else axis)


LINES = [(X(4), -1, DTYPE), X(5), X(2, 3), (X(3, 2), 0), (X(2, 3, 2), 1), X(0, 3)]
LABELS = np.array([2, 0, 2])
PADDED = np.array([1, -100, 3])
GRID = np.array([[2, 0], [1, 1]], "int32")

ROWS = [
    Row("softmax", tensor_softmax, [*LINES, X(2, 3, 2), X(2, 3, 1, 2)]),
    Row("functional.softmax", softmax, LINES),
    Row("functional.log_softmax", log_softmax, LINES),
    Row(
        "functional.cross_entropy",
        cross_entropy,
        [
            (X(4), np.array(1)),
            (X(3, 4), LABELS),
            Unlike("mean of `cross_entropy` with ignored labels", (X(3, 4), PADDED)),
            (X(3, 4), PADDED, share(4)),
            Args(X(3, 4), LABELS, ignore_index=0),
            Args(X(3, 4), LABELS[:, None], share(4), reduction="none"),
            Args(X(2, 3, 2), GRID, axis=1, reduction="none"),
            Args(share(3, 4), PADDED, use_softmax=False, reduction="sum"),
            Args(X(3, 4), PADDED, share(4), label_smoothing=0.2),
            Args(X(3, 4), LABELS, label_smoothing=0.2, reduction="none"),
            Args(X(3, 4), distribution(3, 4), share(4), soft_label=True),
            Args(X(3, 2), distribution(3, 2, axis=0), soft_label=True, axis=0, reduction="none"),
            Args(
                share(2, 3),
                distribution(2, 3),
                soft_label=True,
                use_softmax=False,
                label_smoothing=0.1,
            ),
        ],
    ),
    Row(
        "functional.softmax_with_cross_entropy",
        softmax_with_cross_entropy,
        [
            Unlike(
                "gradient of the softmax that `softmax_with_cross_entropy` returns",
                Args(X(3, 4), LABELS[:, None], return_softmax=True),
            ),
            (X(2, 3), distribution(2, 3), True),
            Args(X(2, 3, 2), np.int64(GRID[:, None]), ignore_index=1, axis=1),
            Args(X(3, 4), LABELS[:, None], numeric_stable_mode=False),
        ],
    ),
    Row(
        "functional.nll_loss",
        nll_loss,
        [
            (X(3, 4), PADDED),
            Args(X(3, 4), LABELS, share(4), ignore_index=0),
            Args(X(2, 3, 2), GRID, reduction="none"),
        ],
    ),
    Row(
        "functional.binary_cross_entropy",
        binary_cross_entropy,
        [(share(5), target(5)), (share(2, 3), target(2, 3), share(3), "none")],
    ),
    Row(
        "functional.binary_cross_entropy_with_logits",
        lambda x, *rest: binary_cross_entropy(sigmoid(x), *rest),
        [
            (X(5), target(5)),
            (X(2, 3), target(2, 3), share(3), "sum", X(3, low=0.5, grad=False)),
            Unlike(
                "gradient of `pos_weight`", (X(2, 3), target(2, 3), None, "mean", X(3, low=0.5))
            ),
        ],
    ),
    Row(
        "functional.mse_loss",
        lambda x, y, reduction="mean": reduced((x - y) ** 2, reduction),
        [(X(2, 3), X(2, 3)), (X(2, 1), X(3), "none")],
    ),
    Row(
        "functional.l1_loss",
        lambda x, y, reduction="mean": reduced(abs(x - y), reduction),
        [(X(2, 3), X(2, 3)), (X(4), X(4), "sum")],
    ),
]
