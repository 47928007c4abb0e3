"""Standard sets of labelled images, and folders of one's own. See docs/vision.md."""

from umiak.vision.datasets.cifar import Cifar10, Cifar100
from umiak.vision.datasets.folder import DatasetFolder, ImageFolder
from umiak.vision.datasets.mnist import MNIST, FashionMNIST

__all__ = ["MNIST", "Cifar10", "Cifar100", "DatasetFolder", "FashionMNIST", "ImageFolder"]
