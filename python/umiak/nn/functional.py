"""Activations, losses and the other functions that layers are made of."""

from umiak._core.functional import *
