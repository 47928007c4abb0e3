from functools import partial

import umiak
from tests.scenarios.network_scenarios import infer, layout
from tests.scenarios.scenario_table import Scenario

models = umiak.vision.models


def lazy_layout(name, **settings):
    with umiak.LazyGuard():
        return layout(getattr(models, name)(**settings))


def run(name, side, *settings):
    return infer(getattr(models, name)(*settings), 1, 3, side, side)


def small_vgg():
    return infer(models.VGG(models.vgg.make_layers([4, "M", 6], True), 0, False), 1, 3, 6, 6)


# A class, the side of the smallest image that it takes, and its arguments.
RUNS = [
    ("AlexNet", 67, 0),
    ("DenseNet", 32, 121, 1, 0.1, 3),
    ("GoogLeNet", 65, 0, False),
    ("InceptionV3", 75, 0, False),
    *((name, 32, 0.3, 0, False) for name in ("MobileNetV1", "MobileNetV3Small")),
    *((name, 32, 0.3, 3) for name in ("MobileNetV2", "MobileNetV3Large")),
    ("ShuffleNetV2", 32, 0.25, "swish", 3),
    ("SqueezeNet", 40, "1.0", 3),
    ("SqueezeNet", 32, "1.1", 3, False),
]
BARE = {"DenseNet": {"layers": 169}, "MobileNetV2": {}, "MobileNetV3Large": {}, "ShuffleNetV2": {}}
FAMILIES = "alexnet densenet161 googlenet inception_v3 mobilenet_v1 mobilenet_v2 shufflenet_v2_x2_0"
VARIANTS = """
    densenet121 densenet169 densenet201 densenet264 mobilenet_v3_large mobilenet_v3_small
    shufflenet_v2_swish shufflenet_v2_x0_25 shufflenet_v2_x0_33 shufflenet_v2_x0_5
    shufflenet_v2_x1_0 shufflenet_v2_x1_5 squeezenet1_0 squeezenet1_1 vgg11 vgg16 vgg19
"""

SCENARIOS = [
    *(
        Scenario(f"vision.models.{x[0]}:{i}", partial(run, *x), slack=20)
        for i, x in enumerate(RUNS)
    ),
    *(
        Scenario(
            f"vision.models.{name}:bare",
            partial(lazy_layout, name, num_classes=0, with_pool=False, **more),
        )
        for name, more in BARE.items()
    ),
    Scenario("vision.models.VGG", small_vgg),
    Scenario("vision.models:layouts", lambda: [lazy_layout(name) for name in FAMILIES.split()]),
    Scenario("vision.models:variants", lambda: [lazy_layout(name) for name in VARIANTS.split()]),
    Scenario("vision.models:vgg", partial(lazy_layout, "vgg13", batch_norm=True)),
]
