"""A training step of an LSTM on sequences of many lengths, against PyTorch's on packed ones."""

import json
import math
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median

import numpy as np

from benchmarks.harness.libraries import ENVIRONMENT, provide_environment
from benchmarks.harness.report import rounded_down, table, with_unit

# Sequences, the longest of them, and the width of the inputs and of the state.
SHAPES = [(16, 30, 32), (64, 100, 128), (32, 64, 256), (128, 40, 512)]
ROUNDS, STEPS, RATE = 5, 12, 0.5

Step = Callable[[], float]


def on_umiak(lengths: list[int], rows: np.ndarray, weights: np.ndarray) -> Step:
    from umiak import fluid

    width, place, layers = rows.shape[1], fluid.CPUPlace(), fluid.layers
    main, startup, scope = fluid.Program(), fluid.Program(), fluid.Scope()
    # Paddle has the candidate first.
    first, second = (
        fluid.initializer.NumpyArrayInitializer(gates[[2, 0, 1, 3]].reshape(-1, width).T)
        for gates in weights
    )
    with fluid.program_guard(main, startup):
        x = fluid.data("x", [None, width], lod_level=1)
        drive = layers.fc(x, 4 * width, param_attr=first, bias_attr=False)
        states, _ = layers.dynamic_lstm(drive, 4 * width, param_attr=second, use_peepholes=False)
        loss = layers.mean(layers.square(states))
        fluid.optimizer.SGD(RATE).minimize(loss)
    executor, feed = fluid.Executor(place), {"x": fluid.create_lod_tensor(rows, [lengths], place)}
    executor.run(startup, scope=scope)
    return lambda: float(executor.run(main, feed, [loss], scope=scope)[0][0])


def on_torch(lengths: list[int], rows: np.ndarray, weights: np.ndarray) -> Step:
    import torch

    width = rows.shape[1]
    lstm = torch.nn.LSTM(width, width)
    values = *weights.reshape(2, -1, width), *np.zeros((2, 4 * width), "float32")
    lstm.load_state_dict(dict(zip(lstm.state_dict(), map(torch.tensor, values), strict=True)))
    lstm.bias_hh_l0.requires_grad = False
    optimizer = torch.optim.SGD(lstm.parameters(), RATE)
    packed = torch.nn.utils.rnn.pack_sequence(
        torch.tensor(rows).split(lengths), enforce_sorted=False
    )

    def step() -> float:
        optimizer.zero_grad()
        loss = lstm(packed)[0].data.square().mean()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def measure(library: str, count: int, longest: int, width: int) -> tuple[float, float]:
    """Returns the median seconds of a step, and the last loss."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, longest + 1, count).tolist()
    rows = rng.standard_normal((sum(lengths), width), "float32")
    weights = rng.standard_normal((2, 4, width, width), "float32") / math.sqrt(width)
    step = {"umiak": on_umiak, "torch": on_torch}[library](lengths, rows, weights)
    times = []
    for _ in range(2 * STEPS):
        started, loss = time.perf_counter(), step()
        times.append(time.perf_counter() - started)
    return median(times[STEPS:]), loss


def main() -> None:
    if sys.argv[1:]:
        print(json.dumps([measure(sys.argv[1], *shape) for shape in SHAPES]))
        return
    commands = (
        [sys.executable, __file__, "umiak"],
        [provide_environment("peers"), __file__, "torch"],
    )
    rounds = [
        [json.loads(subprocess.check_output(command, env=ENVIRONMENT)) for command in commands]
        for _ in range(ROUNDS)
    ]
    rows = []
    for (count, longest, width), (ours, loss), (theirs, their_loss) in zip(
        SHAPES, *np.median(rounds, 0), strict=True
    ):
        if not math.isclose(loss, their_loss, rel_tol=1e-3):
            sys.exit(f"the losses differ: {loss} and {their_loss}")
        times = with_unit(ours), with_unit(theirs), rounded_down(theirs / ours)
        rows.append([str(count), f"1 to {longest}", str(width), *times])
    print(table(["sequences", "lengths", "width", "umiak", "PyTorch", "ratio"], rows))


if __name__ == "__main__":
    main()
