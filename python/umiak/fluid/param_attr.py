"""How to name, initialise and train a parameter."""

from umiak._parameters.parameter import ParamAttr

__all__ = ["ParamAttr"]
