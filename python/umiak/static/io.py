"""Saving and restoring programs and their variables."""

from umiak.static._checkpoint import load, load_program_state, save, set_program_state
from umiak.static._inference_model import load_inference_model, save_inference_model
from umiak.static._model_bytes import (
    deserialize_persistables,
    deserialize_program,
    load_from_file,
    normalize_program,
    save_to_file,
    serialize_persistables,
    serialize_program,
)
from umiak.static._tensor_files import load_vars, save_vars

__all__ = [
    "deserialize_persistables",
    "deserialize_program",
    "load",
    "load_from_file",
    "load_inference_model",
    "load_program_state",
    "load_vars",
    "normalize_program",
    "save",
    "save_inference_model",
    "save_to_file",
    "save_vars",
    "serialize_persistables",
    "serialize_program",
    "set_program_state",
]
