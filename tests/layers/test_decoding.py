"""Decoders in programs. The scenarios hold their eager results to Paddle's."""

import numpy as np
import pytest

import umiak
from tests.scenarios.decoding_scenarios import beam_decoder, drawn
from umiak import nn
from umiak.static import InputSpec


def assert_exports(function, specs, inputs, folder):
    umiak.jit.save(umiak.jit.to_static(function, specs), str(folder / "model"))
    loaded = umiak.jit.load(str(folder / "model"))
    for got, expected in zip(loaded(*inputs), function(*inputs), strict=True):
        np.testing.assert_allclose(got.numpy(), expected.numpy(), 1e-5)


@pytest.mark.cpu_only
def test_beam_search_exports(tmp_path):
    decoder = beam_decoder()

    def search(state):
        words, last, lengths = nn.dynamic_decode(decoder, (state, state), 4, return_length=True)
        return words, last.log_probs, lengths

    assert_exports(search, [InputSpec([None, 4])], [drawn(2, 4)], tmp_path)


@pytest.mark.cpu_only
def test_viterbi_decoding_exports_for_any_length(tmp_path):
    specs = [InputSpec([None, None, 4]), InputSpec([None], "int64")]
    decoder, inputs = (
        umiak.text.ViterbiDecoder(drawn(4, 4)),
        [drawn(2, 5, 4), umiak.to_tensor([2, 4])],
    )
    assert_exports(lambda scores, lengths: decoder(scores, lengths), specs, inputs, tmp_path)
