"""Beam search: on ragged batches step by step, and on padded ones with a decoder."""

from contextlib import suppress
from typing import Any

import numpy as np

from umiak._core import Tensor
from umiak.fluid._mode import beside, is_recorded
from umiak.fluid.layers import _arithmetic as math
from umiak.fluid.layers import ops
from umiak.fluid.layers._blocks import outside
from umiak.fluid.layers._cells import _blend, _swap_first_axes
from umiak.fluid.layers._emit import Name, apply, apply_all
from umiak.fluid.layers._shape import expand, gather, reshape, shape, stack, unsqueeze
from umiak.fluid.layers.control_flow import array_write, create_array, while_loop
from umiak.fluid.layers.tensor import (
    assign,
    cast,
    fill_constant,
    fill_constant_batch_size_like,
    zeros_like,
)
from umiak.nn import _decoding as modern
from umiak.nn._decoding import NEVER, Decoder
from umiak.utils.layers_utils import flatten, map_structure, pack_sequence_as

__all__ = [
    "BeamSearchDecoder",
    "Decoder",
    "beam_search",
    "beam_search_decode",
    "dynamic_decode",
    "gather_tree",
]


def beam_search(
    pre_ids: Tensor,
    pre_scores: Tensor,
    ids: Tensor | None,
    scores: Tensor,
    beam_size: int,
    end_id: int,
    level: int = 0,
    is_accumulated: bool = True,
    name: Name = None,
    return_parent_idx: bool = False,
) -> tuple[Tensor, ...]:
    """Returns the ids, scores and if asked prefixes of each source's best continuations."""
    found = apply_all(
        "beam_search",
        name,
        "selected_scores selected_ids parent_idx",
        pre_ids=pre_ids,
        pre_scores=pre_scores,
        ids=ids,
        scores=scores,
        level=level,
        beam_size=beam_size,
        end_id=end_id,
        is_accumulated=is_accumulated,
    )
    return tuple(found if return_parent_idx else found[:2])


def beam_search_decode(
    ids: Tensor, scores: Tensor, beam_size: int, end_id: int, name: Name = None
) -> tuple[Tensor, ...]:
    """Returns the ids and scores of the sentences that arrays of `beam_search`'s steps spell."""
    return tuple(
        apply_all(
            "beam_search_decode", name, Ids=ids, Scores=scores, beam_size=beam_size, end_id=end_id
        )
    )


def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """Returns the ids along the way to each last beam. Both are [steps, batch, beam]."""
    return apply("gather_tree", Ids=ids, Parents=parents)


class BeamSearchDecoder(modern.BeamSearchDecoder):
    """Takes the same steps in fluid's operators, so that its program can be saved for Paddle 1."""

    @staticmethod
    def tile_beam_merge_with_batch(x: Tensor, beam_size: int) -> Tensor:
        """Returns each row of `x` that many times."""
        return _merge(_repeat(x, beam_size))

    def _split(self, x: Tensor) -> Tensor:
        return reshape(x, [-1, self.beam_size, *_sizes(x, 1)])

    def initialize(self, initial_cell_states: Any) -> tuple[Tensor, Any, Tensor]:
        def beams(value: float, dtype: str) -> Tensor:
            return fill_constant_batch_size_like(
                flatten(initial_cell_states)[0], [-1, self.beam_size], dtype, value
            )

        # At first, only one beam of each sequence counts.
        start = assign(np.array([0, *[NEVER] * (self.beam_size - 1)], "float32"))
        states = map_structure(lambda x: _repeat(x, self.beam_size), initial_cell_states)
        finished, scores = beams(False, "bool"), math.elementwise_add(beams(0, "float32"), start)
        first = self.StateWrapper(states, scores, finished, beams(0, "int64"))
        return self._embed(beams(self.start_token, "int64")), first, finished

    def step(
        self, time: Tensor, inputs: Any, states: Any, **kwargs: Any
    ) -> tuple[Any, Any, Any, Tensor]:
        merged = map_structure(_merge, (inputs, states.cell_states))
        logits, following = self.cell(*merged, **kwargs)
        logits = map_structure(self._split, logits)
        logits = logits if self.output_fn is None else self.output_fn(logits)
        words = logits.shape[-1]

        # A finished beam can only repeat the end token, at no cost.
        only_end = assign(np.where(np.arange(words) == self.end_token, 0, NEVER).astype("float32"))
        chances = ops.log(ops.softmax(logits))
        steps = _blend(
            states.finished, math.elementwise_add(zeros_like(chances), only_end), chances
        )
        totals = math.elementwise_add(steps, states.log_probs, 0)
        scores, best = math.topk(reshape(totals, [-1, self.beam_size * words]), self.beam_size)
        vocabulary = fill_constant([1], "int64", words)
        parents, tokens = (
            math.elementwise_floordiv(best, vocabulary),
            math.elementwise_mod(best, vocabulary),
        )

        size = fill_constant_batch_size_like(best, [-1, 1], "int64", self.beam_size)
        rows = reshape(math.elementwise_add(parents, ops.cumsum(size, 0, exclusive=True)), [-1])

        def inherited(x: Tensor) -> Tensor:
            return self._split(gather(x, rows))

        had_ended = inherited(_merge(cast(states.finished, "int64")))
        lengths = inherited(_merge(states.lengths)) + (1 - had_ended)
        ends = math.equal(tokens, fill_constant([1], "int64", self.end_token))
        finished = math.logical_or(cast(had_ended, "bool"), ends)
        state = self.StateWrapper(map_structure(inherited, following), scores, finished, lengths)
        return self.OutputWrapper(scores, tokens, parents), state, self._embed(tokens), finished

    def finalize(
        self, outputs: Any, final_states: Any, sequence_lengths: Tensor
    ) -> tuple[Any, Any]:
        return gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states


def _sizes(x: Tensor, first: int) -> list[Any]:
    """Returns the sizes from an axis on: as variables, those that only a run knows."""
    return [
        shape(x)[axis] if x.shape[axis] == -1 else x.shape[axis] for axis in range(first, x.ndim)
    ]


def _merge(x: Tensor) -> Tensor:
    return reshape(x, [-1, *_sizes(x, 2)])


def _repeat(x: Tensor, count: int) -> Tensor:
    return expand(unsqueeze(x, [1]), [1, count, *[1] * (x.ndim - 1)])


def dynamic_decode(
    decoder: Decoder,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Steps a decoder until all sequences have finished, or for `max_step_num + 1` steps.

    Returns its outputs, last states and if asked the lengths. With `impute_finished`, the states
    of a finished sequence rest.
    """
    arrays: Any = None
    form: Any = None

    def new_array(x: Tensor) -> Any:
        if not is_recorded([x]):
            return []
        with outside():
            return create_array(x.dtype)

    def goes_on(time: Tensor, finished: Tensor, *rest: Any) -> Tensor:
        unfinished = math.logical_not(math.reduce_all(finished))
        return (
            unfinished
            if max_step_num is None
            else math.logical_and(unfinished, time <= max_step_num)
        )

    def step(
        time: Tensor, finished: Tensor, lengths: Tensor, inputs: Any, states: Any
    ) -> list[Any]:
        nonlocal arrays, form
        form, following, inputs, ended = decoder.step(time, inputs, states, **kwargs)
        if not decoder.tracks_own_finished:
            ended = math.logical_or(ended, finished)
        if impute_finished:
            following = map_structure(lambda old, new: _keep(finished, old, new), states, following)
        arrays = arrays or [new_array(x) for x in flatten(form)]
        for x, array in zip(flatten(form), arrays, strict=True):
            array_write(x, time, array)
        return [
            time + 1,
            ended,
            lengths + cast(math.logical_not(finished), "int64"),
            inputs,
            following,
        ]

    with beside(*flatten(inits)):
        inputs, states, finished = decoder.initialize(inits)
        start = [
            fill_constant([1], "int64", 0),
            finished,
            zeros_like(cast(finished, "int64")),
            inputs,
            states,
        ]
        _, _, lengths, _, states = while_loop(goes_on, step, map_structure(assign, start))
        outputs = pack_sequence_as(form, [stack(array) for array in arrays])
        with suppress(NotImplementedError):
            outputs, states = decoder.finalize(outputs, states, lengths)
    outputs = outputs if output_time_major else map_structure(_swap_first_axes, outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)


def _keep(finished: Tensor, old: Tensor, new: Tensor) -> Tensor:
    if old.is_floating_point() or old.is_integer():
        return _blend(finished, old, new)
    return cast(_blend(finished, cast(old, "int32"), cast(new, "int32")), old.dtype)
