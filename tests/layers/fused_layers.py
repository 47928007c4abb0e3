from tests.layers.layer_table import Layer, Use
from tests.ops.table import Args, X

TOKENS, MASK, CACHE = X(2, 3, 4), X(2, 2, 3, 4, grad=False), X(2, 2, 2, 1, 2)


def fused(name, *uses):
    return Layer(f"incubate.nn.Fused{name}", uses, ("float32",))


LAYERS = [
    fused("DropoutAdd", Use(Args(0.25, "downscale_in_infer"), (TOKENS, TOKENS), training=False)),
    fused("BiasDropoutResidualLayerNorm", Use(Args(4, 0.0, epsilon=0.1), (TOKENS, TOKENS))),
    fused("FeedForward", Use(Args(4, 5, 0.0, 0.1, "gelu", 0.0, True), (TOKENS, CACHE))),
    fused(
        "MultiHeadAttention",
        Use(
            Args(4, 2, 0.0, 0.0, 4, 4, True, epsilon=0.1, transpose_qkv_wb=True),
            Args(TOKENS, attn_mask=MASK, cache=CACHE),
        ),
    ),
    fused(
        "TransformerEncoderLayer",
        Use(Args(4, 2, 5, 0.0, "gelu", 0.0, 0.0, True), (TOKENS, MASK, CACHE)),
    ),
]
