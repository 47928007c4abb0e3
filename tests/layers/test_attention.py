import numpy as np
import pytest

import umiak
from umiak import nn


def test_decoding_step_by_step_equals_decoding_under_the_square_mask():
    model = nn.Transformer(8, 2, 1, 2, 16, dropout=0.0)
    memory, target = umiak.randn([3, 5, 8]), umiak.randn([3, 4, 8])
    whole = model.decoder(target, memory, model.generate_square_subsequent_mask(4))
    cache = model.decoder.gen_cache(memory)
    for step in range(4):
        out, cache = model.decoder(target[:, step : step + 1], memory, cache=cache)
        np.testing.assert_allclose(out.numpy()[:, 0], whole.numpy()[:, step], atol=1e-5)


def test_the_layer_attends_as_the_function_does():
    layer, x = nn.MultiHeadAttention(8, 2), umiak.randn([2, 3, 8])
    seen = umiak.tril(umiak.ones([3, 3], "bool"))
    heads = (f(x).reshape([2, 3, 2, 4]) for f in (layer.q_proj, layer.k_proj, layer.v_proj))
    expected = layer.out_proj(nn.functional.scaled_dot_product_attention(*heads, seen).flatten(2))
    np.testing.assert_allclose(layer(x, attn_mask=seen).numpy(), expected.numpy(), atol=1e-5)


def test_the_layers_of_a_stack_start_from_different_weights():
    first, second = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8), 2).layers
    assert not umiak.equal_all(first.linear1.weight, second.linear1.weight)


def test_heads_must_divide_the_width():
    with pytest.raises(ValueError, match="width of 6 among 4 heads"):
        nn.MultiHeadAttention(6, 4)
