"""Small networks of the usual kinds."""

import paddle as p
import paddle.nn.functional as F
from paddle import nn
from paddle.vision.models import mobilenetv3, resnet, shufflenetv2

from tests.importing.model_table import Ids, case, converted, ints

STEPS = [(2, 1), (4, 3), 3]


@converted([(1, 2), 3, 12, 12])
class Classifier(nn.Sequential):
    def __init__(self):
        super().__init__(
            nn.Conv2D(3, 4, 3, 2, 1),
            resnet.BasicBlock(4, 4),
            shufflenetv2.InvertedResidual(4, 4, 1),
            mobilenetv3.SqueezeExcitation(4, 2),
            nn.AdaptiveAvgPool2D(1),
            nn.Flatten(),
            nn.Dropout(),
            nn.Linear(4, 3),
        )


@converted([1, 3, (8, 6), (8, 10)])
class Segmenter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.down, self.up = nn.Conv2D(3, 4, 3, 2, 1), nn.Conv2DTranspose(4, 2, 2, 2)
        self.norm = nn.BatchNorm2D(4)

    def forward(self, x):
        coarse = self.norm(self.down(x))
        scores = p.concat(
            [self.up(coarse), F.interpolate(coarse, p.shape(x)[2:], mode="bilinear")], 1
        )
        return scores, scores.argmax(1, dtype="int32")


@converted(Ids([(2, 1), (5, 3)], 6))
class Encoder(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(6, 8, 0), nn.Embedding(6, 8)
        self.layers = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(8, 2, 8, activation="gelu"), 1
        )

    def forward(self, ids):
        places = p.cumsum(p.ones_like(ids), 1) - 1
        mask = (ids == 0).astype("float32").unsqueeze([1, 2]) * -1e4
        states = self.layers(self.words(ids) + self.places(places), mask)
        return states, states[:, 0].tanh()


@converted([1, (3, 2), 4], [1, (2, 4), 4])
class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.layers = nn.Transformer(4, 2, 1, 1, 4)

    def forward(self, source, target):
        steps = p.shape(target)[1]
        return self.layers(source, target, tgt_mask=p.triu(p.full([steps, steps], -1e9), 1))


@converted(Ids([(3, 1), 4], 9), [(3, 1), 2])
class DeepFM(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Embedding(9, 1, sparse=True), nn.Embedding(9, 3, sparse=True)
        self.deep = nn.Sequential(nn.Linear(14, 4), nn.ReLU(), nn.Linear(4, 1))

    def forward(self, ids, dense):
        vectors = self.second(ids)
        pairs = (vectors.sum(1).square() - vectors.square().sum(1)).sum(1, keepdim=True) / 2
        deep = self.deep(p.concat([vectors.flatten(1), dense], 1))
        return F.sigmoid(self.first(ids).sum(1) + pairs + deep)


class Recurrent(nn.Layer):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, lengths=None):
        return self.layer(x, sequence_length=lengths)


def recurrent(label, make, *inputs):
    case(label, lambda: Recurrent(make()), *inputs, converts=True)


recurrent("lstm", lambda: nn.LSTM(3, 2, 2, "bidirect", dropout=0.5), STEPS)
recurrent("gru", lambda: nn.GRU(3, 2, 2, time_major=True), STEPS)
recurrent("simple_rnn", lambda: nn.SimpleRNN(3, 2, activation="relu"), STEPS)
recurrent("lstm_with_lengths", lambda: nn.LSTM(3, 2, 1, "bidirect"), [2, 4, 3], ints(2, 4))
recurrent("gru_with_lengths", lambda: nn.GRU(3, 2, 1, "bidirect"), [2, 4, 3], ints(4, 1))
recurrent("loop_over_a_cell", lambda: nn.RNN(nn.LSTMCell(3, 2)), STEPS)


@converted([3])
class Buffers(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("kept", p.rand([3]))
        self.captured = p.rand([3])
        self.unused = self.create_parameter([2])

    def forward(self, x):
        return x * self.kept + self.captured, x, self.kept
