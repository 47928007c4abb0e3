"""Classifiers of images, with the state-dict keys of Paddle's."""

from umiak import _paths
from umiak.vision.models.alexnet import *  # noqa: F403
from umiak.vision.models.densenet import *  # noqa: F403
from umiak.vision.models.googlenet import *  # noqa: F403
from umiak.vision.models.inceptionv3 import *  # noqa: F403
from umiak.vision.models.lenet import LeNet as LeNet
from umiak.vision.models.mobilenet import *  # noqa: F403
from umiak.vision.models.resnet import *  # noqa: F403
from umiak.vision.models.shufflenetv2 import *  # noqa: F403
from umiak.vision.models.squeezenet import *  # noqa: F403
from umiak.vision.models.vgg import *  # noqa: F403

__all__ = [name for name, value in globals().items() if callable(value)]

_paths.serve(globals())
