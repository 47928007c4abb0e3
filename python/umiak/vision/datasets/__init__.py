"""Standard sets of labelled images, and folders of one's own. See docs/vision.md."""

from umiak.vision.datasets.cifar import Cifar10, Cifar100
from umiak.vision.datasets.flowers import Flowers
from umiak.vision.datasets.folder import DatasetFolder, ImageFolder
from umiak.vision.datasets.mnist import MNIST, FashionMNIST
from umiak.vision.datasets.voc2012 import VOC2012

__all__ = [
    "MNIST",
    "VOC2012",
    "Cifar10",
    "Cifar100",
    "DatasetFolder",
    "FashionMNIST",
    "Flowers",
    "ImageFolder",
]
