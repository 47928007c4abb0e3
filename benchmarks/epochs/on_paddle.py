"""Whole training jobs in Paddle's API. umiak runs this same file."""

import runpy
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import io, nn, optimizer

from benchmarks.epochs import data
from benchmarks.steps.models import DeepFM, Reader
from benchmarks.steps.workloads import FIELDS, MILLION, Array


class Samples(data.Samples, io.Dataset):
    pass


def loader(job: str, arrays: tuple[Array, ...]) -> Any:
    return io.DataLoader(Samples(*arrays), batch_size=data.BATCHES[job], shuffle=True)


def train(model: Any, trainer: Any, loss: Callable[..., Any], batches: Iterable[Any]) -> None:
    for x, labels in batches:
        value = loss(model(x), labels)
        value.backward()
        trainer.step()
        trainer.clear_grad(set_to_zero=False)
        float(value)


def word2vec() -> None:
    del sys.argv[1:]
    runpy.run_path(str(Path(__file__).parents[2] / "examples/word2vec.py"), run_name="__main__")


def deepfm() -> None:
    model = DeepFM(FIELDS, MILLION)
    trainer = optimizer.Adam(1e-3, parameters=model.parameters(), lazy_mode=True)
    train(model, trainer, F.binary_cross_entropy_with_logits, loader("deepfm", data.clicks()))


def graph_convolution() -> None:
    features, classes, sources, targets, scale = map(paddle.to_tensor, data.graph())
    layers = nn.LayerList([nn.Linear(data.FEATURES, 64), nn.Linear(64, data.CLASSES)])

    def convolve(layer: Any, x: Any) -> Any:
        return paddle.geometric.send_u_recv(layer(x) * scale, sources, targets) * scale

    def model(x: Any) -> Any:
        return convolve(layers[1], F.relu(convolve(layers[0], x)))

    trainer = optimizer.Adam(1e-2, parameters=layers.parameters())
    train(model, trainer, F.cross_entropy, [(features, classes)] * data.GRAPH_EPOCHS)


def resnet() -> None:
    model = paddle.vision.models.resnet18(num_classes=10)
    trainer = optimizer.Momentum(1e-3, 0.9, model.parameters())
    train(model, trainer, F.cross_entropy, loader("resnet", data.images()))


def transformer() -> None:
    model = Reader(encoder=nn.TransformerEncoder(nn.TransformerEncoderLayer(256, 4, 1024), 2))
    trainer = optimizer.Adam(1e-3, parameters=model.parameters())
    train(model, trainer, F.cross_entropy, loader("transformer", data.sentences()))


data.report(globals()[sys.argv[1]])
