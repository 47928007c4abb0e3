"""Measures of a classifier. The classes keep running counts on the host, over many batches."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from umiak._core import Tensor, ops

__all__ = ["Accuracy", "Auc", "Metric", "Precision", "Recall", "accuracy"]


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns the share of rows whose label is among their `k` highest scores.

    `correct` and `total`, if given, receive the two counts.
    """
    rows = {size for size in (*input.shape[:1], *label.shape[:1]) if size != -1}
    is_column = label.ndim in (1, 2) and list(label.shape[1:]) in ([], [1], [-1])
    if input.ndim != 2 or not is_column or len(rows) > 1:
        raise ValueError(
            f"accuracy: needs scores [N, C] and labels [N, 1], got {input.shape} and {label.shape}"
        )
    if not label.is_integer():
        raise ValueError(f"accuracy: labels must be integers, got {label.dtype}")
    _, best = ops.topk(input.detach(), k)
    hits = (best == label.reshape([-1, 1]).astype("int64")).any(axis=1).astype("int64")
    right, count = hits.sum(), ops.ones_like(hits).sum()
    for value, output in ((right, correct), (count, total)):
        if output is not None:
            ops.assign(value.astype(output.dtype).reshape(output.shape), output)
    return right.astype("float32") / count.clip(min=1).astype("float32")


class Metric(ABC):
    """A measure that `update` feeds with what `compute` makes of each batch."""

    @abstractmethod
    def reset(self) -> None:
        """Forgets every batch."""

    @abstractmethod
    def update(self, *args: Any, **kwargs: Any) -> Any:
        """Counts a batch."""

    @abstractmethod
    def accumulate(self) -> Any:
        """Returns the measure over the batches since the last reset."""

    @abstractmethod
    def name(self) -> Any:
        """Returns its name, or a name for each of its values."""

    def compute(self, *args: Any, **kwargs: Any) -> Any:
        """Returns the arguments of `update` for a model's outputs and labels; by default those."""
        return (*args, *kwargs.values())


class Accuracy(Metric):
    """The share of samples whose label is among their k highest scores, for each k in `topk`."""

    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None) -> None:
        if min(topk, default=0) < 1:
            raise ValueError(f"Accuracy: topk must hold positive integers, got {topk}")
        self.topk, self.maxk = topk, max(topk)
        stem = name or "acc"
        self._name = [stem] if self.maxk == 1 else [f"{stem}_top{k}" for k in topk]
        self.reset()

    def reset(self) -> None:
        self.total, self.count = [0.0] * len(self.topk), [0] * len(self.topk)

    def compute(self, pred: Tensor, label: Tensor, *args: Any) -> Tensor:
        """Returns, for each sample's best classes in order, 1 at the label and 0 elsewhere."""
        if label.ndim < pred.ndim:
            label = label.unsqueeze(-1)
        elif label.shape[-1] != 1:
            label = label.argmax(axis=-1, keepdim=True)
        ranked = ops.argsort(pred, descending=True)[..., : self.maxk]
        return (ranked == label.astype("int64")).astype("float32")

    def update(self, correct: Any, *args: Any) -> float | list[float]:
        """Counts what `compute` returned, and returns this batch's accuracy."""
        marks = _array("Accuracy", "correct", correct)
        samples = int(np.prod(marks.shape[:-1]))
        hits = [float(marks[..., :k].sum(dtype="float64")) for k in self.topk]
        self.total = [before + more for before, more in zip(self.total, hits, strict=True)]
        self.count = [before + samples for before in self.count]
        return self._shares(hits, samples)

    def accumulate(self) -> float | list[float]:
        return self._shares(self.total, self.count[0])

    def name(self) -> list[str]:
        return self._name

    @staticmethod
    def _shares(hits: list[float], samples: int) -> float | list[float]:
        shares = [_share(count, samples) for count in hits]
        return shares[0] if len(shares) == 1 else shares


class Precision(Metric):
    """Of the samples that score 0.5 or more, the share labelled 1."""

    def __init__(self, name: str = "precision") -> None:
        self._name = name
        self.reset()

    def reset(self) -> None:
        self.tp = self.fp = 0

    def update(self, preds: Any, labels: Any) -> None:
        scores, truth = _paired("Precision", _array("Precision", "preds", preds), labels)
        chosen = np.floor(scores + 0.5) == 1
        self.tp += int(np.count_nonzero(chosen & (truth == 1)))
        self.fp += int(np.count_nonzero(chosen & (truth != 1)))

    def accumulate(self) -> float:
        return _share(self.tp, self.tp + self.fp)

    def name(self) -> str:
        return self._name


class Recall(Metric):
    """Of the samples labelled 1, the share that score above 0.5."""

    def __init__(self, name: str = "recall") -> None:
        self._name = name
        self.reset()

    def reset(self) -> None:
        self.tp = self.fn = 0

    def update(self, preds: Any, labels: Any) -> None:
        scores, truth = _paired("Recall", _array("Recall", "preds", preds), labels)
        chosen = np.rint(scores) == 1
        self.tp += int(np.count_nonzero(chosen & (truth == 1)))
        self.fn += int(np.count_nonzero(~chosen & (truth == 1)))

    def accumulate(self) -> float:
        return _share(self.tp, self.tp + self.fn)

    def name(self) -> str:
        return self._name


class Auc(Metric):
    """The area under the ROC curve, with probabilities rounded down to `num_thresholds` steps."""

    def __init__(self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc") -> None:
        if curve != "ROC":
            raise NotImplementedError(f"Auc: the only curve is 'ROC', got {curve!r}")
        self._curve, self._num_thresholds, self._name = curve, num_thresholds, name
        self.reset()

    def reset(self) -> None:
        self._stat_pos = np.zeros(self._num_thresholds + 1)
        self._stat_neg = np.zeros(self._num_thresholds + 1)

    def update(self, preds: Any, labels: Any) -> None:
        """Counts a batch. Column 1 of `preds` is the probability of a label other than 0."""
        both = _array("Auc", "preds", preds)
        if both.ndim < 2 or both.shape[1] < 2:
            raise IndexError(f"Auc: preds must have shape [N, 2], got {list(both.shape)}")
        scores, truth = _paired("Auc", both[:, 1], labels)
        steps = np.trunc(scores * self._num_thresholds)
        if not (valid := (steps >= 0) & (steps <= self._num_thresholds)).all():
            raise AssertionError(f"Auc: preds must be probabilities, got {scores[~valid][0]}")
        for counts, members in ((self._stat_pos, truth != 0), (self._stat_neg, truth == 0)):
            counts += np.bincount(steps[members].astype("int64"), minlength=len(counts))

    def accumulate(self) -> float:
        # The chance that a positive outscores a negative, where a tie counts half.
        outscored = np.cumsum(self._stat_neg) - self._stat_neg / 2
        return _share(self._stat_pos @ outscored, self._stat_pos.sum() * self._stat_neg.sum())

    def name(self) -> str:
        return self._name


def _share(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else 0.0


def _array(owner: str, name: str, value: Any) -> np.ndarray:
    if not hasattr(value, "__array__"):
        raise ValueError(
            f"{owner}: {name} must be an array or a Tensor, got {type(value).__name__}"
        )
    if isinstance(value, Tensor) and value.is_floating_point() and value.element_size() < 4:
        value = value.astype("float32")
    return np.asarray(value)


def _paired(owner: str, scores: np.ndarray, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    truth = _array(owner, "labels", labels)
    if scores.size != truth.size:
        raise ValueError(f"{owner}: got {scores.size} predictions for {truth.size} labels")
    return scores.ravel(), truth.ravel()
