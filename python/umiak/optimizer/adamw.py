"""Another path to AdamW."""

from umiak.optimizer._adam import AdamW

__all__ = ["AdamW"]
