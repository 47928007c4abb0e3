"""Measures that add up what a program fetched, over many batches."""

from typing import Any

import numpy as np

from umiak import metric
from umiak.metric import _share

__all__ = ["Accuracy", "Auc", "ChunkEvaluator", "EditDistance", "MetricBase", "Precision", "Recall"]


class MetricBase:
    """`update` counts a batch, and `eval` gives the measure since the last `reset`."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name or type(self).__name__

    def __str__(self) -> str:
        return self._name

    def reset(self) -> None:
        """Sets the public numbers and arrays to zero."""
        for name, value in vars(self).items():
            if not name.startswith("_") and isinstance(value, int | float | np.ndarray | np.number):
                setattr(self, name, value * 0)


class Accuracy(MetricBase):
    """The weighted mean of the batches' accuracies."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.value = self.weight = 0.0

    def update(self, value: Any, weight: float) -> None:
        """Counts a batch's accuracy, usually by its size."""
        self.value, self.weight = self.value + value * weight, self.weight + weight

    def eval(self) -> Any:
        """Returns the accuracy."""
        if not self.weight:
            raise ValueError("Accuracy: has seen no samples")
        return self.value / self.weight


class ChunkEvaluator(MetricBase):
    """Precision, recall and F1 from the counts that `chunk_eval` gives."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.num_infer_chunks = self.num_label_chunks = self.num_correct_chunks = 0

    def update(self, num_infer_chunks: Any, num_label_chunks: Any, num_correct_chunks: Any) -> None:
        """Counts a batch."""
        self.num_infer_chunks += int(np.sum(num_infer_chunks))
        self.num_label_chunks += int(np.sum(num_label_chunks))
        self.num_correct_chunks += int(np.sum(num_correct_chunks))

    def eval(self) -> tuple[float, float, float]:
        """Returns the three measures."""
        right, guessed, labelled = (
            self.num_correct_chunks,
            self.num_infer_chunks,
            self.num_label_chunks,
        )
        return (
            _share(right, guessed),
            _share(right, labelled),
            _share(2 * right, guessed + labelled),
        )


class EditDistance(MetricBase):
    """The mean of what `edit_distance` gives, and the share of sequences with any error."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.total_distance, self.seq_num, self.instance_error = 0.0, 0, 0

    def update(self, distances: Any, seq_num: Any) -> None:
        """Counts a batch."""
        self.total_distance += float(np.sum(distances))
        self.seq_num += int(np.sum(seq_num))
        self.instance_error += int(np.count_nonzero(distances))

    def eval(self) -> tuple[float, float]:
        """Returns the two measures."""
        if not self.seq_num:
            raise ValueError("EditDistance: has seen no sequences")
        return self.total_distance / self.seq_num, self.instance_error / self.seq_num


class Precision(metric.Precision):
    """Of the samples that score 0.5 or more, the share labelled 1."""

    eval = metric.Precision.accumulate


class Recall(metric.Recall):
    """Of the samples labelled 1, the share that score above 0.5."""

    eval = metric.Recall.accumulate


class Auc(metric.Auc):
    """The area under the ROC curve."""

    def __init__(self, name: str, curve: str = "ROC", num_thresholds: int = 4095) -> None:
        super().__init__(curve, num_thresholds, name)

    eval = metric.Auc.accumulate
