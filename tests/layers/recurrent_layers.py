import numpy as np

from tests.layers.layer_table import Layer, Use
from tests.ops.table import Args, X
from umiak import nn

STEP, STATE = X(2, 3), X(2, 5)
# Two sequences of four steps, or with time_major four of two.
INPUTS = X(2, 4, 3)
LENGTHS = np.array([4, 2])
BACKWARDS = "backward direction of `SimpleRNN`"


def stack_uses(states, **more):
    return [
        Use(Args(3, 5), INPUTS),
        Use(Args(3, 5, 2, "bidirect", **more), (INPUTS, states(4, 2, 5))),
        Use(Args(3, 5, 2, "bidirect"), (INPUTS, states(4, 2, 5), LENGTHS), unlike=BACKWARDS),
        Use(Args(3, 19, time_major=True), (INPUTS, states(1, 4, 19), np.int32([1, 2, 0, 2]))),
        Use(Args(3, 5, 2, dropout=0.5), INPUTS, training=False),
        Use(Args(3, 5, 2, dropout=0.5), INPUTS, random=True),
    ]


LAYERS = [
    Layer("SimpleRNNCell", [Use(Args(3, 5), STEP), Use(Args(3, 5, "relu"), (STEP, STATE))]),
    Layer("GRUCell", [Use(Args(3, 5), STEP), Use(Args(3, 5, bias_ih_attr=False), (STEP, STATE))]),
    Layer(
        "LSTMCell", [Use(Args(3, 5), STEP), Use(Args(3, 5, proj_size=2), (STEP, (X(2, 2), STATE)))]
    ),
    Layer("SimpleRNN", stack_uses(X, activation="relu")),
    Layer("GRU", stack_uses(X)),
    Layer(
        "LSTM",
        [
            *stack_uses(lambda *shape: (X(*shape), X(*shape))),
            Use(Args(3, 5, proj_size=2), (INPUTS, None, LENGTHS)),
            Use(
                Args(3, 5, 2, "bidirect", proj_size=2),
                (INPUTS, (X(4, 2, 2), X(4, 2, 5)), LENGTHS),
                unlike="keys such as `weight_ih_l1`",
            ),
        ],
    ),
    Layer(
        "RNN",
        [
            Use(lambda: nn.RNN(nn.LSTMCell(3, 5)), (INPUTS, (STATE, STATE), LENGTHS)),
            Use(
                lambda: nn.RNN(nn.GRUCell(3, 5), True, True), (INPUTS, None, np.array([1, 2, 0, 2]))
            ),
        ],
    ),
    Layer(
        "BiRNN",
        [
            Use(
                lambda: nn.BiRNN(nn.GRUCell(3, 5), nn.GRUCell(3, 5)),
                (INPUTS, (STATE, STATE), LENGTHS),
            ),
            Use(lambda: nn.BiRNN(nn.GRUCell(3, 5), nn.SimpleRNNCell(3, 5), True), INPUTS),
        ],
    ),
]
