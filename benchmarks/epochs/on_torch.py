"""The jobs of `on_paddle.py` in PyTorch, for their memory."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch._dynamo  # Optimizers import it, and it is no part of a job's own memory.
import torch.nn.functional as F
from torch import nn, optim

from benchmarks.epochs import data
from benchmarks.steps.workloads import FIELDS, MILLION, VOCABULARY, Array


def loader(job: str, arrays: tuple[Array, ...]) -> Any:
    return torch.utils.data.DataLoader(data.Samples(*arrays), data.BATCHES[job], shuffle=True)


def train(
    model: Any, trainers: list[Any], loss: Callable[..., Any], batches: Iterable[Any]
) -> None:
    for x, labels in batches:
        value = loss(model(x), labels)
        value.backward()
        for trainer in trainers:
            trainer.step()
            trainer.zero_grad()
        value.item()


def classify(logits: Any, labels: Any) -> Any:
    return F.cross_entropy(logits.flatten(0, -2), labels.flatten())


def word2vec() -> None:
    """The example's tables and steps, on random ids."""
    words, contexts = (nn.Embedding(1000, 64, sparse=True) for _ in range(2))
    signs = torch.tensor([1.0] * 4 + [-1.0] * 12)

    def model(ids: Any) -> Any:
        return (contexts(ids[:, 1:]) @ words(ids[:, 0]).unsqueeze(2)).squeeze(2)

    trainer = optim.Adagrad([words.weight, contexts.weight], 0.15)
    batches = ((torch.randint(1000, (512, 17)), signs) for _ in range(200))
    train(model, [trainer], lambda scores, sides: -F.logsigmoid(scores * sides).mean(), batches)


def deepfm() -> None:
    factors, linear = (nn.Embedding(MILLION, width, sparse=True) for width in (10, 1))
    hidden = nn.Linear(FIELDS * 10, 400), nn.ReLU(), nn.Linear(400, 400), nn.ReLU()
    deep = nn.Sequential(*hidden, nn.Linear(400, 1))

    def model(ids: Any) -> Any:
        e = factors(ids)
        pairs = 0.5 * (e.sum(1).square() - e.square().sum(1)).sum(1, keepdim=True)
        return linear(ids).sum(1) + pairs + deep(e.flatten(1))

    trainers = [optim.SparseAdam([factors.weight, linear.weight]), optim.Adam(deep.parameters())]
    train(model, trainers, F.binary_cross_entropy_with_logits, loader("deepfm", data.clicks()))


def graph_convolution() -> None:
    features, classes, sources, targets, scale = map(torch.tensor, data.graph())
    layers = nn.ModuleList([nn.Linear(data.FEATURES, 64), nn.Linear(64, data.CLASSES)])

    def convolve(layer: Any, x: Any) -> Any:
        h = layer(x) * scale
        return torch.zeros_like(h).index_add_(0, targets, h.index_select(0, sources)) * scale

    def model(x: Any) -> Any:
        return convolve(layers[1], F.relu(convolve(layers[0], x)))

    trainer = optim.Adam(layers.parameters(), 1e-2)
    train(model, [trainer], classify, [(features, classes)] * data.GRAPH_EPOCHS)


def unit(inputs: int, outputs: int, size: int, stride: int) -> Any:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        first, second = unit(inputs, outputs, 3, stride), unit(outputs, outputs, 3, 1)
        self.body = nn.Sequential(first, nn.ReLU(inplace=True), second)
        self.shortcut = nn.Identity() if stride == 1 else unit(inputs, outputs, 1, stride)

    def forward(self, x: Any) -> Any:
        return self.body(x).add_(self.shortcut(x)).relu_()


def resnet() -> None:
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = unit(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10)
    model = nn.Sequential(*stem, *map(Block, widths, widths[1:]), *head)
    trainer = optim.SGD(model.parameters(), 1e-3, 0.9)
    train(model, [trainer], classify, loader("resnet", data.images()))


def transformer() -> None:
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True), 2)
    model = nn.Sequential(nn.Embedding(VOCABULARY, 256), encoder, nn.Linear(256, VOCABULARY))
    trainer = optim.Adam(model.parameters())
    train(model, [trainer], classify, loader("transformer", data.sentences()))


data.report(globals()[sys.argv[1]])
