"""Parts of models that may span workers."""

from umiak.incubate.distributed.models import moe

__all__ = ["moe"]
