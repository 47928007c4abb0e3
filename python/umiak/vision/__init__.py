"""Images: their transforms, datasets and classifiers. See docs/vision.md."""

from umiak import _paths
from umiak.vision import datasets, image, models, ops, transforms
from umiak.vision.datasets import *  # noqa: F403
from umiak.vision.image import *  # noqa: F403
from umiak.vision.models import *  # noqa: F403
from umiak.vision.transforms import *  # noqa: F403

__all__ = ["datasets", "image", "models", "ops", "transforms"]

_paths.serve(globals())
