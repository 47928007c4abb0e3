"""Measures of a model's results, computed in its program."""

from collections.abc import Sequence

from umiak._core import Tensor
from umiak.fluid.layer_helper import LayerHelper
from umiak.fluid.layers._arithmetic import topk
from umiak.fluid.layers._emit import apply_all, constant
from umiak.utils import unique_name

__all__ = ["accuracy", "auc", "chunk_eval", "edit_distance"]


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
) -> Tensor:
    """Returns the share of rows whose label is among their `k` highest scores."""
    values, best = topk(input, k)
    share, *_ = apply_all(
        "accuracy", Out=values, Indices=best, Label=label, Correct=correct, Total=total
    )
    return constant(share)


def auc(
    input: Tensor,
    label: Tensor,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """Returns the area under the ROC curve of all batches so far, that of the last `slide_steps`,
    and the four tensors of counts behind them. The score is the last column of `input`."""
    if topk != 1:
        raise NotImplementedError("auc: umiak does not implement topk")
    helper = LayerHelper("auc", input=input)
    overall, recent = (helper.create_variable_for_type_inference() for _ in range(2))
    buckets, state = num_thresholds + 1, []
    for area, window in ((recent, slide_steps), (overall, 0)):
        shape = [(window + 1) * buckets + 1] if window else [1, buckets]
        ups, downs = (
            helper._persistent(unique_name.generate("_generated_var"), shape, "int64", 0)
            for _ in range(2)
        )
        helper._emit(
            "auc",
            Predict=input,
            Label=label,
            StatPos=ups,
            StatNeg=downs,
            AUC=area,
            StatPosOut=ups,
            StatNegOut=downs,
            curve=curve,
            num_thresholds=num_thresholds,
            slide_steps=window,
        )
        state += [ups, downs]
    return overall, recent, state


def chunk_eval(
    input: Tensor,
    label: Tensor,
    chunk_scheme: str,
    num_chunk_types: int,
    excluded_chunk_types: Sequence[int] | None = None,
    seq_length: Tensor | None = None,
) -> tuple[Tensor, ...]:
    """Returns precision, recall and F1, and how many chunks were guessed, labelled and right."""
    return tuple(
        apply_all(
            "chunk_eval",
            Inference=input,
            Label=label,
            SeqLength=seq_length,
            chunk_scheme=chunk_scheme,
            num_chunk_types=num_chunk_types,
            excluded_chunk_types=list(excluded_chunk_types or ()),
        )
    )


def edit_distance(
    input: Tensor,
    label: Tensor,
    normalized: bool = True,
    ignored_tokens: Sequence[int] | None = None,
    input_length: Tensor | None = None,
    label_length: Tensor | None = None,
) -> tuple[Tensor, ...]:
    """Returns each sequence's distance, by default over its label's length, and their number."""
    helper = LayerHelper("edit_distance", input=input)
    if ignored_tokens:
        input, label = (
            helper._apply("sequence_erase", X=x, tokens=list(ignored_tokens))
            for x in (input, label)
        )
    return tuple(
        helper._emit(
            "edit_distance",
            Hyps=input,
            Refs=label,
            HypsLength=input_length,
            RefsLength=label_length,
            normalized=normalized,
        )
    )
