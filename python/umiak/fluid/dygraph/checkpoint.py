"""Saving and loading the state of eager models and optimizers."""

import os
from collections.abc import Mapping
from typing import Any

from umiak._parameters.parameter import Parameter
from umiak._pickles import serialization

__all__ = ["load_dygraph", "save_dygraph"]


def save_dygraph(state_dict: Mapping[str, Any], model_path: str) -> None:
    """Writes a model's state to `model_path`.pdparams, or an optimizer's to .pdopt."""
    if not state_dict:
        raise ValueError("save_dygraph: the state is empty")
    is_model = any(isinstance(value, Parameter) for value in state_dict.values())
    serialization.save(dict(state_dict), f"{model_path}.{'pdparams' if is_model else 'pdopt'}", 2)


def load_dygraph(model_path: str, keep_name_table: bool = False) -> tuple[Any, Any]:
    """Returns the model's state as arrays, and the optimizer's or None."""
    stem = os.fspath(model_path).removesuffix(".pdparams").removesuffix(".pdopt")
    return serialization.load_states("load_dygraph", stem, keep_name_table=keep_name_table)
