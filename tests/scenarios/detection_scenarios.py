import numpy as np

import umiak
from tests.scenarios.network_scenarios import infer
from tests.scenarios.scenario_table import Scenario

nn, ops = umiak.nn, umiak.vision.ops

ANCHORS = [6, 8, 12, 20, 24, 16, 30, 40]
BOXES = [[0.4, 1.5, 9.2, 7.7], [3, 2, 3, 2], [-4, 5, 30, 12], [40, 40, 50, 50], [2.5, 0, 6, 11]]


def drawn(*shape):
    return umiak.to_tensor(np.random.uniform(-1, 1, shape), "float32", stop_gradient=False)


def with_gradient(function, x):
    result = function(x)
    (result * drawn(*result.shape).detach()).sum().backward()
    return result, x.grad


def pooled(pool):
    boxes, counts = umiak.to_tensor(BOXES, "float32"), umiak.to_tensor([3, 2], "int32")
    return with_gradient(lambda x: pool(x, boxes, counts), drawn(2, 12, 7, 9))


def yolo_loss(mask, scored=False, **options):
    """Each true box has a cell of its own, and the last is padding."""
    centres = np.broadcast_to([[0.1, 0.2], [0.6, 0.35], [0.4, 0.9], [0.85, 0.7], [0, 0]], (2, 5, 2))
    sizes = np.random.uniform(0.1, 0.9, (2, 5, 2)) * (centres > 0)
    boxes = umiak.to_tensor(np.concatenate([centres, sizes], -1), "float32")
    labels = umiak.to_tensor(np.random.randint(0, 3, (2, 5)), "int32")
    options["gt_score"] = drawn(2, 5).detach().abs() if scored else None
    return with_gradient(
        lambda x: ops.yolo_loss(x, boxes, labels, ANCHORS, mask, 3, 0.3, 8, **options),
        drawn(2, 8 * len(mask), 4, 4),
    )


def read_file():
    with open("bytes", "wb") as file:
        file.write(bytes(range(250, 256)))
    return ops.read_file("bytes", name="file")


def convolution(*arguments, **options):
    return infer(ops.ConvNormActivation(*arguments, **options), 2, 4, 7, 7)


SCENARIOS = [
    Scenario(
        "vision.ops.psroi_pool",
        lambda: pooled(lambda *inputs: ops.psroi_pool(*inputs, (2, 3), 0.7, name="pool")),
    ),
    Scenario("vision.ops.PSRoIPool", lambda: pooled(ops.PSRoIPool(2, 0.5))),
    Scenario("vision.ops.yolo_loss", lambda: yolo_loss([0, 1, 2, 3])),
    Scenario(
        "vision.ops.yolo_loss:scored",
        lambda: yolo_loss([2, 1], True, use_label_smooth=False, name="loss", scale_x_y=1.2),
    ),
    Scenario("vision.ops.read_file", read_file),
    Scenario("vision.ops.ConvNormActivation", lambda: convolution(4, 6)),
    Scenario(
        "vision.ops.ConvNormActivation:bare",
        lambda: convolution(4, 6, 5, 2, 1, 2, None, nn.Tanh, 2, False),
    ),
]
