"""Makes `paddle` another name for umiak."""

from __future__ import annotations

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType

import umiak

SHIM_FOLDER = os.path.join(os.path.dirname(__file__), "shim")


class _Importer:
    """Imports `paddle.x` as the very module `umiak.x`, so that each class exists once."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "paddle":
            return None
        if real := importlib.util.find_spec(_real_name(name)):
            package = real.submodule_search_locations is not None
            return ModuleSpec(name, self, origin=real.origin, is_package=package)  # type: ignore[arg-type]
        # A probe expects None. An import deserves to know which library lacks the module.
        if sys._getframe(2).f_code is importlib.util.find_spec.__code__:
            return None
        raise ModuleNotFoundError(f"umiak does not implement {name}", name=name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        real = sys.modules[name] = importlib.import_module(_real_name(name))
        # A later import of such a path would put it in the place of the function of its name.
        for member, value in list(vars(real).items()):
            hidden = sys.modules.get(f"{real.__name__}.{member}", value)
            if hidden is not value:
                sys.modules[f"{name}.{member}"] = hidden

    def get_code(self, name: str) -> CodeType | None:
        """Serves `python -m paddle.x`."""
        real = importlib.util.find_spec(_real_name(name))
        return real.loader.get_code(real.name)  # type: ignore[union-attr,no-any-return]


_IMPORTER = _Importer()


def _real_name(name: str) -> str:
    return "umiak" + name.removeprefix("paddle")


def pass_to_children() -> None:
    """Makes `import paddle` mean umiak in the Python processes that this one starts."""
    folders = os.environ.get("PYTHONPATH", "")
    if SHIM_FOLDER not in folders.split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SHIM_FOLDER, folders]))
    # multiprocessing gives its children this path in place of their own.
    if SHIM_FOLDER not in sys.path:
        sys.path.insert(1, SHIM_FOLDER)


def install_as_paddle(*, in_children: bool = True) -> None:
    """Makes `import paddle` mean umiak from now on, here and by default in child processes.

    `__version__` then gives the level of the Paddle API; `version.umiak_version` keeps umiak's.
    """
    if sys.modules.setdefault("paddle", umiak) is not umiak:
        raise RuntimeError("install_as_paddle: call it before PaddlePaddle itself is imported")
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, _IMPORTER)
    umiak.__version__ = umiak.version.full_version
    if in_children:
        pass_to_children()
