"""Transforms of PIL images, arrays and tensors. See docs/vision.md."""

from umiak.vision.transforms import functional, transforms
from umiak.vision.transforms.functional import *  # noqa: F403
from umiak.vision.transforms.transforms import *  # noqa: F403

__all__ = []
__all__ += functional.__all__
__all__ += transforms.__all__
