from functools import partial

import numpy as np
from PIL import Image

import umiak
from tests.ops.table import Args
from tests.scenarios.scenario_table import Scenario

T = umiak.vision.transforms

PIXELS = np.random.default_rng(0).integers(0, 256, (7, 10, 3), "uint8")
IMAGES = {
    "pil": lambda: Image.fromarray(PIXELS),
    "array": PIXELS.copy,
    "tensor": lambda: T.to_tensor(PIXELS),
    "square tensor": lambda: T.to_tensor(PIXELS[:, :7]),
    "large pil": lambda: Image.fromarray(PIXELS).resize((41, 29)),
    "gray pil": lambda: Image.fromarray(PIXELS[..., 0]),
    "gray array": lambda: PIXELS[..., :1].copy(),
    "flat array": lambda: PIXELS[..., 0].copy(),
    "float array": lambda: PIXELS.astype("float32"),
    "gray tensor": lambda: T.to_tensor(PIXELS[..., 0]),
}
COLOR = "pil, array, tensor"
GRAY = "gray pil, gray array, gray tensor"
ALL = f"{COLOR}, {GRAY}, float array"
# A warp here must not take a pixel's centre to the border between two pixels. The last bit of the
# solved matrix would choose the pixel then, and that bit differs between processors.
CORNERS = [[0, 0], [9, 0], [9, 6], [0, 6]], [[1.13, 0.21], [8.7, 1], [7.1, 5.93], [0.37, 4.2]]
RGB = (10, 20, 30)
KEYS = {"keys": ["image"]}

# A name, the images that it is tried on, and the arguments that follow the image.
FUNCTIONS = [
    ("to_tensor", f"{ALL}, flat array", Args(), Args("HWC")),
    ("normalize", "pil, array", Args([1.0, 2, 3], [2.0, 3, 4], "HWC", True)),
    ("normalize", "tensor, gray pil, flat array", Args([0.5], [0.2])),
    ("hflip", f"{COLOR}, gray pil, flat array", Args()),
    ("vflip", ALL, Args()),
    ("resize", f"{ALL}, flat array", Args(4), Args((9, 5), "nearest"), Args(9, "bicubic")),
    ("resize", "pil", Args(4, "box"), Args(4, "lanczos"), Args(4, "hamming")),
    ("resize", "array", Args(4, "area"), Args(4, "lanczos")),
    ("pad", ALL, Args(1), Args((1, 2), 7), Args((1, 0, 2, 3), 0, "edge"), Args(2, 0, "reflect")),
    ("pad", "pil, array", Args(1, RGB), Args(2, 0, "symmetric")),
    ("crop", ALL, Args(1, 2, 3, 4), Args(5, 5, 4, 9)),
    ("center_crop", ALL, Args(4), Args((2, 7))),
    (
        "rotate",
        f"{COLOR}, gray array",
        Args(31),
        Args(-50, "bilinear", True),
        Args(90, expand=True),
    ),
    ("rotate", COLOR, Args(31, center=(2, 3), fill=5), Args(31, "bilinear", True, (2, 3), RGB)),
    (
        "affine",
        "pil, square tensor",
        Args(31, (1, 2), 1.2, (10, 20)),
        Args(-11, (0, 1), 0.7, 5, "bilinear", 0, (2, 3)),
    ),
    ("affine", "tensor", Args(31, (1, 2), 0.7, 0, "bilinear", RGB)),
    ("perspective", COLOR, Args(*CORNERS), Args(*CORNERS, "bilinear")),
    ("perspective", "array, tensor", Args(*CORNERS, "bilinear", 9)),
    ("to_grayscale", f"{COLOR}, gray pil, float array", Args(), Args(3)),
    ("adjust_brightness", ALL, Args(0.4), Args(1.7)),
    ("adjust_contrast", f"{COLOR}, {GRAY}", Args(0.4), Args(1.7)),
    ("adjust_hue", f"{COLOR}, gray pil, gray tensor, float array", Args(0.2), Args(-0.4)),
    ("erase", COLOR, Args(1, 2, 3, 4, 1)),
    ("erase", "array, tensor", Args(1, 2, 3, 4, 1, True)),
]
# The same with the constructor's arguments. Each object is called three times.
CLASSES = [
    ("ToTensor", COLOR, Args("HWC", **KEYS)),
    ("Transpose", f"{COLOR}, gray pil", Args(), Args((1, 0, 2), **KEYS)),
    ("Normalize", "tensor, gray pil, gray tensor", Args(0.5, 2.0)),
    ("Normalize", "pil, array", Args([1.0, 2, 3], 2.0, "HWC", True, **KEYS)),
    ("Grayscale", COLOR, Args(3, **KEYS)),
    ("Resize", COLOR, Args(4, "nearest", **KEYS)),
    ("CenterCrop", COLOR, Args(4, **KEYS)),
    ("Pad", COLOR, Args(1, 7), Args([1, 2], padding_mode="edge", **KEYS)),
    (
        "RandomCrop",
        COLOR,
        Args((7, 10)),
        Args(4, 1, fill=7),
        Args(9, None, True, 0, "edge", **KEYS),
    ),
    (
        "RandomResizedCrop",
        COLOR,
        Args(4),
        Args((3, 5), (0.9, 1), (3, 4), "nearest", **KEYS),
        Args(4, (0.9, 1), (0.1, 0.3)),
    ),
    ("RandomHorizontalFlip", COLOR, Args(0.8, **KEYS)),
    ("RandomVerticalFlip", COLOR, Args(0.8, **KEYS)),
    ("RandomRotation", COLOR, Args(30), Args((10, 50), "bilinear", True, (2, 3), 5, **KEYS)),
    (
        "RandomAffine",
        "pil, square tensor",
        Args(30, shear=10),
        Args((10, 50), (0.3, 0.4), (0.7, 1.2), (1, 9, 3, 20), "bilinear", 0, (2, 3), **KEYS),
    ),
    ("RandomAffine", "tensor", Args(30, fill=5)),
    ("RandomPerspective", "large pil", Args()),
    ("RandomPerspective", "array, tensor", Args(0.8, 0.7, "bilinear", 5, **KEYS)),
    ("BrightnessTransform", COLOR, Args(0), Args(1.4, **KEYS)),
    ("ContrastTransform", COLOR, Args(0.4, **KEYS)),
    ("SaturationTransform", f"{COLOR}, gray pil, gray tensor", Args(0.4, **KEYS)),
    ("HueTransform", COLOR, Args(0.4, **KEYS)),
    ("ColorJitter", COLOR, Args(0.4), Args((0.5, 0.6), 0.3, 0.2, 0.1, **KEYS)),
    ("RandomErasing", COLOR, Args(0.8), Args(1, (0.2, 0.6), (0.5, 2), RGB, True, **KEYS)),
    ("RandomErasing", "pil, array", Args(1, value="random")),
]


def call_function(name, image, calls):
    return [getattr(T, name)(IMAGES[image](), *call.args, **call.kwargs) for call in calls]


def call_objects(name, image, calls):
    transforms = [getattr(T, name)(*call.args, **call.kwargs) for call in calls]
    times = 3 if name.startswith(("Random", "Color")) or name.endswith("Transform") else 1
    return [transform(IMAGES[image]()) for transform in transforms for _ in range(times)]


class FlipBoth(T.BaseTransform):
    def _get_params(self, inputs):
        return inputs[0].shape[1]

    def _apply_image(self, img):
        return T.hflip(img)

    def _apply_boxes(self, boxes):
        return self.params - boxes


def compose():
    steps = [FlipBoth(("image", "boxes")), T.Resize(4), T.ToTensor()]
    return T.Compose(steps)((PIXELS, np.array([1, 4]), "label"))


SCENARIOS = [
    *(
        Scenario(f"vision.transforms.{name}:{image} {number}", partial(run, name, image, calls))
        for rows, run in ((FUNCTIONS, call_function), (CLASSES, call_objects))
        for position, (name, images, *calls) in enumerate(rows)
        for number in [[row[0] for row in rows[:position]].count(name)]
        for image in images.split(", ")
    ),
    Scenario("vision.transforms.Compose", compose),
    Scenario(
        "vision.transforms.affine:center",
        lambda: T.affine(IMAGES["tensor"](), 31, (1, 2), 1.2, 0, center=(2, 3)),
        unlike="`center` in `affine` of a tensor",
    ),
    Scenario(
        "vision.transforms.affine:array",
        lambda: T.affine(PIXELS, 31, (1, 2), 1.2, (10, 20)),
        unlike="`affine` of an array",
    ),
    Scenario(
        "vision.transforms.perspective:fill",
        lambda: T.perspective(IMAGES["pil"](), *CORNERS, fill=9),
        unlike="`fill` in `affine` and `perspective`",
    ),
    Scenario(
        "vision.transforms.hflip:one channel",
        lambda: T.hflip(PIXELS[..., :1]),
        unlike="`hflip` of an array",
    ),
]
