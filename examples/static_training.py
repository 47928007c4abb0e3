"""Trains a click model with sparse embeddings as a static program, and tests a clone of it.

This is an ordinary Paddle program:

    umiak run examples/static_training.py
"""

import numpy as np
import paddle
import paddle.nn.functional as F
from numpy.typing import NDArray
from paddle import static

FEATURES = 2000
FIELDS = 8
BATCH = 256
STEPS_PER_EPOCH = 100
EPOCHS = 12


class Clicks:
    """Made-up traffic: each feature has a hidden appeal, and a sum above zero is a click."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.appeal = self.rng.standard_normal(FEATURES)

    def batch(self, size: int) -> dict[str, NDArray[np.generic]]:
        ids = self.rng.integers(0, FEATURES, (size, FIELDS))
        clicked = self.appeal[ids].sum(axis=1, keepdims=True) > 0
        return {"ids": ids, "clicked": clicked.astype("float32")}


def main() -> None:
    paddle.enable_static()
    paddle.seed(0)
    ids = static.data("ids", [None, FIELDS], "int64")
    clicked = static.data("clicked", [None, 1], "float32")
    rows = paddle.nn.Embedding(FEATURES, 16, sparse=True)(ids)
    hidden = static.nn.fc(rows.sum(axis=1), 32, activation="relu")
    logits = static.nn.fc(hidden, 1)
    loss = F.binary_cross_entropy_with_logits(logits, clicked)
    accuracy = ((logits > 0) == (clicked > 0.5)).astype("float32").mean()

    training = static.default_main_program()
    testing = training.clone(for_test=True)
    paddle.optimizer.Adam(0.01, lazy_mode=True).minimize(loss)

    executor = static.Executor()
    executor.run(static.default_startup_program())
    traffic = Clicks()
    held_out = traffic.batch(5000)
    for epoch in range(1, EPOCHS + 1):
        losses = [
            executor.run(training, traffic.batch(BATCH), [loss])[0] for _ in range(STEPS_PER_EPOCH)
        ]
        (right,) = executor.run(testing, held_out, [accuracy])
        print(f"epoch {epoch}  loss {np.mean(losses):.4f}  held-out accuracy {right:.3f}")


if __name__ == "__main__":
    main()
