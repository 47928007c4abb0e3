"""Saving and restoring programs and their variables."""

from umiak.static._checkpoint import load, load_program_state, save, set_program_state
from umiak.static._inference_model import load_inference_model, save_inference_model
from umiak.static._tensor_files import load_vars, save_vars

__all__ = [
    "load",
    "load_inference_model",
    "load_program_state",
    "load_vars",
    "save",
    "save_inference_model",
    "save_vars",
    "set_program_state",
]
