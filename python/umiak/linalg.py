"""Linear algebra."""

from umiak._core.linalg import *
