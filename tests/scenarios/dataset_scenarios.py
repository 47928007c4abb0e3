from functools import partial
from pathlib import Path

import numpy as np

import umiak
from tests.scenarios.image_files import cifar, idx, pixels, write_tree
from tests.scenarios.scenario_table import Scenario

datasets, T = umiak.vision.datasets, umiak.vision.transforms


def samples(dataset):
    return [dataset[i] for i in range(len(dataset))]


def variants(make):
    return [
        samples(make(mode="train", download=False)),
        samples(make(mode="test", download=False, backend="cv2"))[0],
        samples(make(download=False, transform=T.ToTensor()))[0],
        samples(make(download=False, transform=T.ToTensor(), backend="cv2"))[0],
    ]


def mnist(name):
    # Paddle reads a hundred at a time.
    Path("images.gz").write_bytes(idx(pixels(100, 28, 28)))
    Path("labels.gz").write_bytes(idx(np.arange(100, dtype="uint8") % 10))
    every, *others = variants(partial(getattr(datasets, name), "images.gz", "labels.gz"))
    return len(every), every[57], others


def cifars(name, files, labels):
    Path("cifar.tar.gz").write_bytes(cifar(files, labels))
    return variants(partial(getattr(datasets, name), "cifar.tar.gz"))


def folder(name):
    write_tree("pets")
    kind = getattr(datasets, name)
    plain, chosen = kind("pets"), kind("pets", str, (".txt",), str.upper)
    umiak.vision.set_image_backend("cv2")
    try:
        arrays = samples(plain)
    finally:
        umiak.vision.set_image_backend("pil")
    classes = [getattr(plain, field, None) for field in ("classes", "class_to_idx", "targets")]
    return plain.samples, classes, samples(plain), samples(chosen), arrays


def filtered(name):
    write_tree("pets")
    return getattr(datasets, name)("pets", is_valid_file=lambda path: "dog" in path).samples


def readers():
    def numbers():
        return iter(range(7))

    shuffled = umiak.reader.buffered(umiak.reader.shuffle(umiak.reader.firstn(numbers, 5), 3), 2)
    return [list(umiak.batch(shuffled, 2, drop_last)()) for drop_last in (False, True)]


CIFAR10 = ["data_batch_2", "test_batch", "data_batch_1"], b"labels"
CIFAR100 = ["test", "train"], b"fine_labels"

SCENARIOS = [
    Scenario("vision.datasets.MNIST", lambda: mnist("MNIST")),
    Scenario("vision.datasets.FashionMNIST", lambda: mnist("FashionMNIST")),
    Scenario("vision.datasets.Cifar10", lambda: cifars("Cifar10", *CIFAR10)),
    Scenario("vision.datasets.Cifar100", lambda: cifars("Cifar100", *CIFAR100)),
    Scenario("vision.datasets.DatasetFolder", lambda: folder("DatasetFolder")),
    Scenario("vision.datasets.ImageFolder", lambda: folder("ImageFolder")),
    *(
        Scenario(f"vision.datasets.{name}:filtered", partial(filtered, name), "`is_valid_file`")
        for name in ("DatasetFolder", "ImageFolder")
    ),
    Scenario("batch", readers),
]
