import numpy as np
import pytest
from PIL import Image

import umiak
from tests.processes import python
from tests.scenarios.image_files import pixels
from umiak.vision import transforms as T

PIXELS = pixels(7, 10, 3)
TENSOR = T.to_tensor(PIXELS)
CORNERS = [[0, 0], [9, 0], [9, 6], [0, 6]], [[2, 2], [8, 1], [7, 5], [1, 4]]


def test_affine_moves_an_array_as_it_moves_a_pil_image():
    settings = 31, (1, 2), 1.2, (10, 20), "nearest", 9, (2, 3)
    want = T.affine(Image.fromarray(PIXELS), *settings)
    np.testing.assert_array_equal(T.affine(PIXELS, *settings), want)


def test_affine_turns_a_tensor_about_the_center_of_a_pil_image():
    settings = 31, (1, 2), 1.2, 0, "nearest", 0, (2, 3)
    want = T.to_tensor(T.affine(Image.fromarray(PIXELS), *settings))
    np.testing.assert_allclose(T.affine(T.to_tensor(PIXELS), *settings).numpy(), want.numpy())


@pytest.mark.parametrize(("mode", "want"), [("RGB", (9, 9, 9)), ("L", 9)])
def test_warps_of_a_pil_image_are_filled(mode, want):
    image = Image.fromarray(PIXELS).convert(mode)
    warped = T.perspective(image, *CORNERS, fill=9), T.affine(image, 0, (2, 2), 1, 0, fill=9)
    assert [each.getpixel((0, 0)) for each in (*warped, T.rotate(image, 45, fill=9))] == [want] * 3


def test_a_flip_keeps_a_single_channel():
    np.testing.assert_array_equal(T.hflip(PIXELS[..., :1]), PIXELS[:, ::-1, :1], strict=True)


@pytest.mark.parametrize(
    "transform",
    [
        lambda x: T.resize(x, 4),
        lambda x: T.crop(x, 1, 2, 3, 4),
        lambda x: T.pad(x, (1, 2), 0.5),
        lambda x: T.pad(x, 2, padding_mode="symmetric"),
        lambda x: T.rotate(x, 31, "bilinear", True),
        lambda x: T.to_tensor(x, "HWC"),
        lambda x: T.adjust_contrast(x, 0.5),
        lambda x: T.adjust_hue(x, 0.2),
    ],
)
def test_a_batch_is_transformed_as_its_images_are(transform):
    images = [TENSOR, TENSOR.square()]
    want = umiak.stack([transform(image) for image in images])
    np.testing.assert_allclose(transform(umiak.stack(images)), want, atol=1e-6)


def test_padding_keeps_a_masks_palette_and_labels():
    mask = Image.fromarray(PIXELS).quantize(5)
    for mode in ("constant", "reflect"):
        padded = T.pad(mask, 2, padding_mode=mode)
        assert (padded.mode, padded.getpalette()) == ("P", mask.getpalette())
        np.testing.assert_array_equal(padded, np.pad(mask, 2, mode))


def test_deep_and_bitmap_images_keep_their_values():
    assert T.to_tensor(Image.fromarray(np.uint16([[3, 60000]]))).tolist() == [[[3, 60000]]]
    assert T.to_tensor(Image.fromarray(np.array([[True, False]]))).tolist() == [[[1, 0]]]


@pytest.mark.parametrize("make", [PIXELS.copy, TENSOR.clone, lambda: Image.fromarray(PIXELS)])
def test_erasing_writes_to_its_input_only_in_place(make):
    image = make()
    erased = T.erase(image, 1, 2, 3, 4, 0)
    np.testing.assert_array_equal(image, make())
    assert T.erase(image, 1, 2, 3, 4, 0, inplace=True) is image
    np.testing.assert_array_equal(image, erased)


def test_noise_erases_one_rectangle_of_a_tensor():
    changed = (T.RandomErasing(1, (0.2, 0.2), (1, 1), "random")(TENSOR) != TENSOR).numpy()
    assert (changed.sum(), changed.any((0, 1)).sum(), changed.any((0, 2)).sum()) == (48, 4, 4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: T.Resize(4)("cat.png"), TypeError, "resize: needs a PIL image.*got str"),
        (lambda: T.hflip(TENSOR[0]), TypeError, r"got Tensor\[7, 10\]"),
        (lambda: T.resize(PIXELS, 0), ValueError, "size must be made of positive integers"),
        (lambda: T.resize(PIXELS, (1, 2, 3)), ValueError, "size must be one number or two"),
        (lambda: T.resize(TENSOR, 4, "box"), ValueError, "interpolation must be one of"),
        (lambda: T.center_crop(PIXELS, 12), ValueError, "lies outside an array"),
        (lambda: T.RandomCrop(8)(TENSOR), ValueError, r"cannot cut \(8, 8\) from \(7, 10\)"),
        (lambda: T.pad(PIXELS, (1, 2, 3)), ValueError, "padding must be 1, 2 or 4 integers"),
        (lambda: T.adjust_contrast(PIXELS / 255, 2), TypeError, "must be uint8"),
        (lambda: T.adjust_hue(PIXELS, 0.7), ValueError, "hue_factor must be in"),
        (lambda: T.HueTransform(0.7), ValueError, "HueTransform: value leaves"),
        (lambda: T.RandomRotation(-3), ValueError, "degrees must be a number of at least 0"),
        (lambda: T.RandomVerticalFlip(2), AssertionError, "prob must be in"),
        (lambda: T.Resize(4, keys=["mask"]), NotImplementedError, "does not define _apply_mask"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_pillow_and_opencv_are_needed_only_where_they_are_used():
    source = """
import sys
sys.modules["PIL"] = sys.modules["cv2"] = None
import numpy as np
from umiak.vision import transforms as T
pixels = np.zeros((4, 4, 3), "uint8")
print(T.Compose([T.RandomCrop(3, 1), T.ToTensor(), T.Resize(2)])(pixels).shape)
T.resize(pixels, 2)
"""
    done = python("-c", source)
    assert done.stdout == "[3, 2, 2]\n"
    assert done.stderr.endswith("try `pip install opencv-python-headless`\n")


def test_names_are_found_at_paddles_deep_paths():
    assert umiak.vision.Compose is T.transforms.Compose is T.Compose
    assert umiak.vision.models.resnet.resnet50 is umiak.vision.resnet50
