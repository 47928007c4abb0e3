"""Classifiers of images, with the state-dict keys of Paddle's."""

from umiak.vision.models import resnet
from umiak.vision.models.lenet import LeNet
from umiak.vision.models.resnet import *  # noqa: F403

__all__ = ["LeNet"]
__all__ += resnet.__all__
