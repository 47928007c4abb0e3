"""Saving and restoring the variables of programs."""

from umiak.static._checkpoint import load, load_program_state, save, set_program_state
from umiak.static._streams import load_vars

__all__ = ["load", "load_program_state", "load_vars", "save", "set_program_state"]
