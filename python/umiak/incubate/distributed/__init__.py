"""What Paddle keeps here for training on several workers."""

from umiak.incubate.distributed import models

__all__ = ["models"]
