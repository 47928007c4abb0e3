import argparse
import gzip
import os
import pickle

import numpy as np
import pytest

from tests.scenarios.image_files import cifar, idx, pixels, tar, write_tree
from umiak import vision
from umiak.vision import datasets

IMAGES, LABELS = idx(pixels(3, 28, 28)), idx(pixels(3))
ARCHIVE = cifar(["data_batch_1"], b"labels")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, data):
    with open(name, "wb") as file:
        file.write(data)
    return name


def mnist(images, labels, **settings):
    return datasets.MNIST(write("x", images), write("y", labels), download=False, **settings)


def test_mnist_may_have_been_unpacked():
    image, label = mnist(gzip.decompress(IMAGES), gzip.decompress(LABELS), backend="cv2")[2]
    assert (image.tolist(), label.tolist()) == (pixels(3, 28, 28)[2].tolist(), [pixels(3)[2]])


def test_a_transform_cannot_change_the_dataset():
    def brighten(image):
        image += 1
        return image

    dataset = mnist(IMAGES, LABELS, backend="cv2", transform=brighten)
    np.testing.assert_array_equal(dataset[0][0], dataset[0][0])


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (LABELS, IMAGES, "x is not a whole IDX file of images"),
        (IMAGES[:-20], LABELS, "x is not a whole IDX file"),
        (IMAGES, gzip.decompress(LABELS)[:-1], "y is not a whole IDX file of labels"),
        (IMAGES, b"", "y is not a whole IDX file"),
        (IMAGES, idx(pixels(2)), "x has 3 images, and y 2 labels"),
        (idx(np.zeros((3, 0, 4), "uint8")), LABELS, r"x is not .* have the shape \[0, 4\]"),
    ],
    ids=["swapped", "cut", "cut and unpacked", "empty", "unequal", "no pixels"],
)
def test_a_bad_mnist_file_is_named(images, labels, message):
    with pytest.raises(ValueError, match=message):
        mnist(images, labels)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (tar({"data_batch_1": pickle.dumps(argparse.Action)}), "it names argparse.Action"),
        (cifar(["train"], b"fine_labels"), "it has no file named data_batch"),
        (cifar(["data_batch_1"], b"names"), "a batch has no labels"),
        (ARCHIVE[:2000], ""),
        (b"<html>", ""),
    ],
    ids=["class", "cifar100", "unlabelled", "cut", "page"],
)
def test_a_bad_cifar_archive_is_named(data, message):
    with pytest.raises(ValueError, match=f"Cifar10: c.tar.gz cannot be read: {message}"):
        datasets.Cifar10(write("c.tar.gz", data), download=False)


def test_bad_settings_are_named():
    with pytest.raises(AssertionError, match="needs its files' paths, or download=True"):
        datasets.Cifar100(download=False)
    with pytest.raises(AssertionError, match="mode must be train or test"):
        mnist(IMAGES, LABELS, mode="valid")
    with pytest.raises(ValueError, match="backend must be 'pil' or 'cv2'"):
        vision.set_image_backend("gpu")


def test_is_valid_file_chooses_the_samples():
    write_tree("pets")
    chosen = datasets.ImageFolder("pets", is_valid_file=lambda path: "cat" in path)
    assert chosen.samples == ["pets/cat/b.png", "pets/cat/notes.txt", "pets/cat/deep/a.png"]
    both = datasets.DatasetFolder("pets", extensions=".png", is_valid_file=lambda p: "dog" in p)
    assert both.samples == [("pets/dog/2.png", 1)]


@pytest.mark.parametrize("kind", [datasets.DatasetFolder, datasets.ImageFolder])
def test_a_folder_without_images_is_named(kind):
    with pytest.raises(FileNotFoundError, match="pets"):
        kind("pets")
    os.makedirs("pets/dog")
    with pytest.raises(RuntimeError, match="found no sample ending in .jpg.* in pets"):
        kind("pets")


@pytest.mark.parametrize("size", [0, 60])
@pytest.mark.parametrize("backend", ["pil", "cv2"])
def test_a_damaged_image_is_named(monkeypatch, backend, size):
    monkeypatch.setattr(vision.image, "_backend", backend)
    write_tree("pets")
    os.truncate("pets/cat/b.png", size)
    with pytest.raises(OSError, match="cat/b.png"):
        datasets.ImageFolder("pets")[0]
