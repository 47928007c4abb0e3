"""Another path to the functions of tensors. Called, it is `as_tensor`, as in PyTorch."""

import sys as _sys
from types import ModuleType as _ModuleType
from typing import Any as _Any

from umiak import _paths
from umiak._core.ops import *


class _CallableModule(_ModuleType):
    def __call__(self, *arguments: _Any, **keywords: _Any) -> _Any:
        return self.as_tensor(*arguments, **keywords)


_paths.serve(globals())
_sys.modules[__name__].__class__ = _CallableModule
