"""A training step never waits for the GPU, so the host can run ahead of it."""

import pytest

import umiak
from umiak import nn, optimizer
from umiak.nn import functional as F


def clicks(**options):
    model = nn.Sequential(nn.Embedding(50, 8, **options), nn.Flatten(), nn.Linear(24, 1))
    ids, labels = umiak.randint(0, 50, [16, 3]), umiak.rand([16, 1])
    return model, lambda: F.binary_cross_entropy_with_logits(model(ids), labels)


def hashed(**options):
    table, head = nn.HashEmbedding(8, padding_idx=0, **options), nn.Linear(8, 1)
    lengths, weights = umiak.full([12], 4, "int64"), umiak.rand([48])

    def loss():
        ids = umiak.randint(0, 200, [48])
        bags = nn.Bags(ids, lengths, weights), nn.Bags(ids.reshape([12, 4]), mode="mean")
        return head(table(ids)).mean() + head(sum(table(bags))).mean()

    return nn.LayerList([table, head]), loss


def images():
    layers = nn.Conv2D(3, 8, 3), nn.BatchNorm2D(8), nn.ReLU(), nn.MaxPool2D(2), nn.AvgPool2D(2)
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(8, 5))
    x, labels = umiak.rand([4, 3, 10, 10]), umiak.randint(0, 5, [4])
    return model, lambda: F.cross_entropy(model(x), labels)


def transformer():
    model, x = nn.TransformerEncoderLayer(16, 2, 32), umiak.rand([2, 16, 16])
    mask = umiak.ones([2, 1, 1, 16], "bool")
    return model, lambda: model(x, mask).square().mean()


def recurrence():
    model, x = nn.LSTM(4, 8, 2), umiak.rand([2, 5, 4])
    return model, lambda: model(x)[0].mean()


def graph():
    model, x, edges = nn.Linear(4, 4), umiak.rand([9, 4]), umiak.randint(0, 9, [2, 30])
    return model, lambda: umiak.geometric.send_u_recv(model(x), *edges).sum()


MODELS = {
    "sparse": lambda: clicks(sparse=True),
    "sparse with padding": lambda: clicks(sparse=True, padding_idx=0),
    "dense with padding": lambda: clicks(padding_idx=0),
    "growing table": hashed,
    "bounded table": lambda: hashed(admit_after=2, max_age=2, capacity=9, evict_by="frequency"),
    "images": images,
    "transformer": transformer,
    "recurrence": recurrence,
    "graph": graph,
}
CLIPS = [None, nn.ClipGradByGlobalNorm(0.1), nn.ClipGradByNorm(0.1), nn.ClipGradByValue(0.1)]


@pytest.mark.parametrize("in_16_bits", [False, True])
@pytest.mark.parametrize("clip", CLIPS, ids=lambda clip: type(clip).__name__)
@pytest.mark.parametrize("name", MODELS)
def test_a_step_does_not_wait(name, clip, in_16_bits):
    model, loss = MODELS[name]()
    rate = optimizer.lr.StepDecay(0.01, 1)
    adam = optimizer.AdamW(rate, parameters=model.parameters(), grad_clip=clip)
    first = loss().item()
    before = umiak._core.gpu_wait_count()
    for _ in range(3):
        with umiak.amp.auto_cast(in_16_bits, dtype="bfloat16"):
            value = loss()
        value.backward()
        adam.step(), adam.clear_grad(), rate.step()
    assert umiak._core.gpu_wait_count() == before
    assert loss().item() != first
    assert umiak._core.gpu_wait_count() == before + 1
