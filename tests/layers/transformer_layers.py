import numpy as np

from tests.layers.layer_table import Layer, Use
from tests.ops.table import Args, X
from umiak import nn

SOURCE, TARGET = X(2, 4, 6), X(2, 3, 6)
PADDING = np.array([[1, 1, 1, 0], [1, 1, 0, 0]]).reshape(2, 1, 1, 4)
EARLIER = np.tri(3, dtype=bool)
PLAIN = {"dropout": 0.0}
OTHER = {"dropout": 0.3, "activation": "gelu", "attn_dropout": 0.2, "act_dropout": 0.4}
OTHER |= {"normalize_before": True}


class Stepping(nn.Layer):
    """Feeds a layer one position at a time, with its cache."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, *memory):
        cache, outputs = self.layer.gen_cache(*(memory or [x])), []
        for position in range(x.shape[1]):
            out, cache = self.layer(x[:, position : position + 1], *memory, cache=cache)
            outputs.append(out)
        return outputs, cache


def encoder_layer():
    return nn.TransformerEncoderLayer(6, 2, 5, 0.0)


def decoder_layer():
    return nn.TransformerDecoderLayer(6, 3, 5, 0.0)


def encoder(norm=True):
    return nn.TransformerEncoder(encoder_layer(), 2, nn.LayerNorm(6) if norm else None)


def decoder(norm=True):
    return nn.TransformerDecoder(decoder_layer(), 2, nn.LayerNorm(6) if norm else None)


def block_uses(kind, inputs, masks):
    return [
        Use(Args(6, 2, 5, **PLAIN), inputs),
        Use(Args(6, 3, 5, **OTHER, layer_norm_eps=1e-3), (*inputs, *masks), training=False),
        Use(Args(6, 2, 5), inputs, random=True),
        Use(lambda: Stepping(kind()), inputs),
    ]


def stack_uses(kind, inputs, masks):
    return [
        Use(kind, (*inputs, *masks)),
        Use(lambda: kind(norm=False), inputs),
        Use(lambda: Stepping(kind()), inputs),
    ]


ENCODING = (SOURCE,), (PADDING,)
DECODING = (TARGET, SOURCE), (EARLIER, PADDING)

LAYERS = [
    Layer(
        "MultiHeadAttention",
        [
            Use(Args(6, 2), SOURCE),
            Use(
                Args(6, 3, 0.5, 2, 5, True),
                (TARGET, X(2, 4, 2), X(2, 4, 5), X(3, 4)),
                training=False,
            ),
            Use(Args(6, 1, bias_attr=False), (TARGET, SOURCE, SOURCE, PADDING)),
            Use(lambda: Stepping(nn.MultiHeadAttention(6, 2)), TARGET),
        ],
        slack=4,
    ),
    Layer("TransformerEncoderLayer", block_uses(encoder_layer, *ENCODING), slack=4),
    Layer("TransformerDecoderLayer", block_uses(decoder_layer, *DECODING), slack=4),
    Layer("TransformerEncoder", stack_uses(encoder, *ENCODING), slack=4),
    Layer("TransformerDecoder", stack_uses(decoder, *DECODING), slack=4),
    Layer(
        "Transformer",
        [
            Use(Args(6, 2, 2, 2, 5, **PLAIN), (SOURCE, TARGET, PADDING, EARLIER, PADDING)),
            Use(
                Args(6, 2, 1, 1, 5, **OTHER, bias_attr=[False, None]),
                (SOURCE, TARGET),
                training=False,
            ),
            Use(
                lambda: nn.Transformer(custom_encoder=encoder(), custom_decoder=decoder()),
                (SOURCE, TARGET),
            ),
        ],
        slack=4,
    ),
]
