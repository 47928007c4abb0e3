"""The layers, under the path by which older programs reach them."""

from umiak.nn import *
