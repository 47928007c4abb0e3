"""Another path to the functions of tensors."""

from umiak._core.ops import *
