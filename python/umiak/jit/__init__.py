"""Eager layers and functions as exported models, and exported models as layers."""

from umiak.jit._marks import not_to_static, to_static
from umiak.jit._saving import save
from umiak.jit._translated import TranslatedLayer, load

__all__ = ["TranslatedLayer", "load", "not_to_static", "save", "to_static"]
