import numpy as np

import umiak
from tests.layers.layer_table import draw_weights
from tests.scenarios.scenario_table import Scenario

nn = umiak.nn


def drawn(*shape):
    return umiak.to_tensor(np.random.uniform(-2, 2, shape), "float32")


def beam_decoder(end_token=1):
    parts = nn.LayerList([nn.LSTMCell(4, 4), nn.Embedding(6, 4), nn.Linear(4, 6)])
    draw_weights(parts)
    cell, table, head = parts
    return nn.BeamSearchDecoder(cell, 0, end_token, 3, table, lambda x: head(x) * 4)


def beam_search():
    states = drawn(2, 4), drawn(2, 4)
    tiled = nn.BeamSearchDecoder.tile_beam_merge_with_batch(states[0], 2)
    return tiled, [nn.dynamic_decode(beam_decoder(end), states, 4, end == 1) for end in (1, 3)]


class Countdown(umiak.nn.decode.Decoder):
    def initialize(self, inits):
        return inits, inits * 2, inits[:, 0] < 0

    def step(self, time, inputs, states, by):
        return {"seen": states}, states + 1, inputs - by, inputs[:, 0] <= by


def countdown():
    start = umiak.to_tensor([[1.0], [3.0]])
    return nn.dynamic_decode(Countdown(), start, 9, True, True, True, True, by=1)


def viterbi():
    scores, moves, lengths = drawn(3, 5, 4), drawn(4, 4), umiak.to_tensor([4, 1, 2])
    decoders = umiak.text.ViterbiDecoder(moves), umiak.text.ViterbiDecoder(moves, False)
    return [decoder(scores, lengths) for decoder in decoders]


SCENARIOS = [
    Scenario("nn.BeamSearchDecoder", beam_search),
    Scenario("nn.dynamic_decode", countdown),
    Scenario("text.ViterbiDecoder", viterbi),
]
