"""Decoding step by step, and beam search."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from umiak._composed._sizes import size_of
from umiak._core import DataType, Tensor, ops
from umiak._graph.control_flow import while_loop
from umiak._runtime.nests import leaves, map_nests
from umiak.nn import functional as F
from umiak.nn._functions.arguments import places, where, widened

__all__ = ["BeamSearchDecoder", "Decoder", "dynamic_decode"]

# The log-probability of what must not be chosen.
NEVER = -1e9


class Decoder:
    """What `dynamic_decode` drives."""

    def initialize(self, inits: Any) -> tuple[Any, Any, Tensor]:
        """Returns the first inputs, the first states, and which sequences have finished."""
        raise NotImplementedError(f"{type(self).__name__} does not define initialize")

    def step(
        self, time: Tensor, inputs: Any, states: Any, **kwargs: Any
    ) -> tuple[Any, Any, Any, Tensor]:
        """Returns outputs, the next states, the next inputs, and which sequences have finished."""
        raise NotImplementedError(f"{type(self).__name__} does not define step")

    def finalize(
        self, outputs: Any, final_states: Any, sequence_lengths: Tensor
    ) -> tuple[Any, Any]:
        """Returns the results from the outputs of all steps. A subclass need not define it."""
        raise NotImplementedError

    @property
    def tracks_own_finished(self) -> bool:
        """Whether a step may reorder the sequences, so that it alone knows which have finished."""
        return False


class BeamSearchDecoder(Decoder):
    """Beam search with a cell. Its inputs, outputs and states are [batch, beam, ...].

    The private methods have the names by which toolkits' subclasses call and replace them.
    """

    class OutputWrapper(NamedTuple):
        """What a step chose for each beam: its score, its token and the beam it continues."""

        scores: Tensor
        predicted_ids: Tensor
        parent_ids: Tensor

    class StateWrapper(NamedTuple):
        """What each beam carries to the next step."""

        cell_states: Any
        log_probs: Tensor
        finished: Tensor
        lengths: Tensor

    def __init__(
        self,
        cell: Any,
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Callable[[Tensor], Tensor] | None = None,
        output_fn: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        self.cell, self.start_token, self.end_token = cell, start_token, end_token
        self.beam_size, self.embedding_fn, self.output_fn = beam_size, embedding_fn, output_fn

    @property
    def tracks_own_finished(self) -> bool:
        return True

    @staticmethod
    def tile_beam_merge_with_batch(x: Tensor, beam_size: int) -> Tensor:
        """Returns each row of `x` that many times."""
        return x.repeat_interleave(beam_size, 0)

    def _expand_to_beam_size(self, x: Tensor) -> Tensor:
        return x.unsqueeze(1).repeat_interleave(self.beam_size, 1)

    def _merge_batch_beams(self, x: Tensor) -> Tensor:
        return x.flatten(0, 1)

    def _split_batch_beams(self, x: Tensor) -> Tensor:
        rest = [size_of(x, axis) for axis in range(1, x.ndim)]
        return x.reshape([size_of(x, 0) // self.beam_size, self.beam_size, *rest])

    def _gather(self, x: Tensor, indices: Tensor, batch_size: Any = None) -> Tensor:
        return x[places(indices, 0)[:, None], indices]

    def _embed(self, tokens: Tensor) -> Tensor:
        return tokens if self.embedding_fn is None else self.embedding_fn(tokens)

    def initialize(self, initial_cell_states: Any) -> tuple[Tensor, Any, Tensor]:
        self.batch_size = size_of(leaves(initial_cell_states)[0], 0)
        zeros = ops.zeros([self.batch_size, self.beam_size], DataType.INT64)
        # At first, only one beam of each sequence counts.
        scores = (zeros + places(zeros, 1) > 0).astype(DataType.FLOAT32) * NEVER
        states = map_nests(self._expand_to_beam_size, initial_cell_states)
        first = self.StateWrapper(states, scores, zeros > 0, zeros)
        return self._embed(zeros + self.start_token), first, first.finished

    def step(
        self, time: Tensor, inputs: Any, states: Any, **kwargs: Any
    ) -> tuple[Any, Any, Any, Tensor]:
        merged = map_nests(self._merge_batch_beams, (inputs, states.cell_states))
        logits, following = map_nests(self._split_batch_beams, self.cell(*merged, **kwargs))
        logits = logits if self.output_fn is None else self.output_fn(logits)
        output, state = self._beam_search_step(time, logits, following, states)
        return output, state, self._embed(output.predicted_ids), state.finished

    def _beam_search_step(
        self, time: Tensor, logits: Tensor, next_cell_states: Any, beam_state: Any
    ) -> tuple[Any, Any]:
        logs, words = F.log_softmax(widened("BeamSearchDecoder", logits)), size_of(logits, -1)
        # A finished beam can only repeat the end token, at no cost.
        only_end = (places(logits, -1) != self.end_token).astype(logs.dtype) * NEVER
        logs = where(beam_state.finished[:, :, None], only_end, logs)
        scores, best = (logs + beam_state.log_probs[:, :, None]).flatten(1).topk(self.beam_size)
        parents, tokens = best // words, best % words
        cell_states, had_ended, lengths = map_nests(
            lambda x: self._gather(x, parents, self.batch_size),
            (next_cell_states, beam_state.finished, beam_state.lengths),
        )
        lengths = lengths + (~had_ended).astype(lengths.dtype)
        state = self.StateWrapper(
            cell_states, scores, had_ended | (tokens == self.end_token), lengths
        )
        return self.OutputWrapper(scores, tokens, parents), state

    def finalize(
        self, outputs: Any, final_states: Any, sequence_lengths: Tensor
    ) -> tuple[Any, Any]:
        return F.gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states


def _keep(finished: Tensor, old: Tensor, new: Tensor) -> Tensor:
    return where(finished[(..., *[None] * (new.ndim - finished.ndim))], old, new)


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

    Returns its outputs, last states and if asked the lengths. Unless the decoder tracks those
    itself, a length leaves out the step that finishes, and with `impute_finished` so does a state.
    `is_test` changes no result.
    """

    def goes_on(time: Tensor, finished: Tensor, *_: Any) -> Tensor:
        return ~finished.all() if max_step_num is None else ~finished.all() & (time <= max_step_num)

    def step(time: Tensor, finished: Tensor, lengths: Tensor, inputs: Any, states: Any) -> Any:
        outputs, following, inputs, ended = decoder.step(time, inputs, states, **kwargs)
        if decoder.tracks_own_finished:
            lengths = getattr(following, "lengths", lengths)
        else:
            ended = ended | finished
            lengths = lengths + (~ended).astype(DataType.INT64)
            if impute_finished:
                following = map_nests(lambda old, new: _keep(ended, old, new), states, following)
        return map_nests(lambda x: x[None], outputs), [time + 1, ended, lengths, inputs, following]

    def join(*steps: Any) -> Any:
        return map_nests(lambda *parts: ops.concat(parts), *steps)

    def extend(so_far: Any, carried: list[Any]) -> list[Any]:
        outputs, carried = step(*carried)
        return [join(so_far, outputs), carried]

    inputs, states, finished = decoder.initialize(inits)
    lengths = ops.zeros_like(finished, DataType.INT64)
    # The first step comes before a program's loop, to show what a step gives.
    outputs, carried = step(ops.zeros([1], DataType.INT64), finished, lengths, inputs, states)
    if carried[1]._is_symbol():
        outputs, carried = while_loop(lambda _, now: goes_on(*now), extend, [outputs, carried])
    else:
        steps = [outputs]
        while goes_on(*carried):
            outputs, carried = step(*carried)
            steps.append(outputs)
        outputs = join(*steps)
    _, _, lengths, _, states = carried
    with suppress(NotImplementedError):
        outputs, states = decoder.finalize(outputs, states, lengths)
    outputs = outputs if output_time_major else map_nests(lambda x: x.swapaxes(0, 1), outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)
