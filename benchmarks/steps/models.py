"""Training steps of whole models in Paddle's API, from weights and batches that NumPy draws."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn, optimizer

from benchmarks.steps.on_paddle import marked
from benchmarks.steps.workloads import VOCABULARY, Array, Step, floats


class Training:
    """A step. Vectors keep their initial values, which are constants but in an LSTM."""

    def __init__(self, model: Any, trainer: Any, loss: Callable[..., Any], *batches: Array) -> None:
        rng = np.random.default_rng(0)
        for name, weight in model.named_parameters():
            if weight.ndim > 1 or "lstm" in name:
                fan = max(weight.shape[0], int(np.prod(weight.shape[1:])))
                weight.set_value(floats(rng, *weight.shape, scale=max(fan**-0.5, 0.02)))
        self.model, self.trainer, self.loss = marked(model), trainer, loss
        self.inputs = cycle([list(map(paddle.to_tensor, b)) for b in zip(*batches, strict=True)])

    def backward(self) -> Any:
        x, labels = next(self.inputs)
        value = self.loss(self.model(x), labels)
        value.backward()
        return value

    def __call__(self) -> Any:
        value = self.backward()
        self.trainer.step()
        self.trainer.clear_grad(set_to_zero=False)
        return value

    def gradients(self) -> list[Array]:
        """Returns the dense gradients for a batch, and takes no step."""
        self.backward()
        grads = [weight.grad for weight in self.model.parameters() if weight.grad is not None]
        arrays = [grad.numpy() for grad in grads if not grad.is_selected_rows()]
        self.trainer.clear_grad(set_to_zero=False)
        return arrays


class DeepFM(nn.Layer):
    def __init__(self, fields: int, ids: int = VOCABULARY) -> None:
        super().__init__()
        self.factors = nn.Embedding(ids, 10, sparse=True)
        self.linear = nn.Embedding(ids, 1, sparse=True)
        hidden = nn.Linear(fields * 10, 400), nn.ReLU(), nn.Linear(400, 400), nn.ReLU()
        self.deep = nn.Sequential(*hidden, nn.Linear(400, 1))

    def forward(self, ids: Any) -> Any:
        e = self.factors(ids)
        pairs = 0.5 * (e.sum(1).square() - e.square().sum(1)).sum(1, keepdim=True)
        return self.linear(ids).sum(1) + pairs + self.deep(e.flatten(1))


class Reader(nn.Layer):
    """Scores each token's successor."""

    def __init__(self, **body: Any) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, 256)
        self.body = nn.Sequential(*body.items())
        self.output = nn.Linear(256, VOCABULARY)

    def forward(self, tokens: Any) -> Any:
        states = self.body(self.embedding(tokens))
        return self.output(states[0] if isinstance(states, tuple) else states)


def deepfm_model(ids: Array, clicks: Array) -> Step:
    model = DeepFM(ids.shape[-1])
    trainer = optimizer.SGD(0.05, model.parameters())
    return Training(model, trainer, F.binary_cross_entropy_with_logits, ids, clicks)


def resnet(images: Array, classes: Array) -> Step:
    model = paddle.vision.models.resnet18(num_classes=10)
    trainer = optimizer.Momentum(1e-4, 0.9, model.parameters())
    return Training(model, trainer, F.cross_entropy, images, classes)


def _reading(tokens: Array, **body: Any) -> Step:
    model = Reader(**body)
    trainer = optimizer.Adam(1e-3, parameters=model.parameters())
    return Training(model, trainer, F.cross_entropy, tokens[..., :-1], tokens[..., 1:])


def lstm(tokens: Array) -> Step:
    return _reading(tokens, lstm=nn.LSTM(256, 256, 2))


def transformer(tokens: Array) -> Step:
    layer = nn.TransformerEncoderLayer(256, 4, 1024, dropout=0.0)
    return _reading(tokens, encoder=nn.TransformerEncoder(layer, 2))
