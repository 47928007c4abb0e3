"""A training step never waits for the GPU, so the host can run ahead of it."""

import math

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


def waits_in(work):
    before = umiak._core.gpu_wait_count()
    work()
    return umiak._core.gpu_wait_count() - before


@pytest.mark.parametrize("order", [1, 2, math.inf])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_clipping_in_place_waits_only_to_raise(dtype, order):
    weights = [umiak.create_parameter([1], dtype) for _ in range(2)]
    for weight, value in zip(weights, [3, -4], strict=True):
        weight.grad = umiak.full([1], value, dtype)
    norms, clip = [], nn.utils.clip_grad_norm_
    assert waits_in(lambda: norms.append(clip(weights, 1, order))) == 0
    norm = {1: 7, 2: 5, math.inf: 4}[order]
    assert norms[0].item() == norm
    assert norms[0].dtype == (umiak.float64 if dtype == "float64" else umiak.float32)
    assert [x.grad.item() for x in weights] == pytest.approx([3 / norm, -4 / norm], 1e-3)
    assert waits_in(lambda: clip(weights, 1, order, error_if_nonfinite=True)) == 1


@pytest.mark.parametrize("name", ["sparse", "images"])
def test_a_scaler_waits_once_to_learn_whether_to_step(name):
    model, loss = MODELS[name]()
    adam, scaler = optimizer.Adam(parameters=model.parameters()), umiak.amp.GradScaler()

    def step():
        with umiak.amp.auto_cast():
            value = loss()
        scaler.scale(value).backward()
        scaler.unscale_(adam)
        scaler.step(adam), scaler.update(), adam.clear_grad()

    assert [waits_in(step) for _ in range(3)] == [1, 1, 1]


@pytest.mark.parametrize("name", MODELS)
def test_a_fused_step_does_not_wait(name, fuses_any_size):
    model, loss = MODELS[name]()
    adam = optimizer.Adam(parameters=model.parameters())
    loss().item()
    assert waits_in(lambda: (umiak.jit.to_static(loss)().backward(), adam.step())) == 0
