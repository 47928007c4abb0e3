"""Maps of the image plane, as 3x3 matrices that take a point of the result to its source.

A point is (x, y), and the pixel in row i and column j has its centre at (j + 0.5, i + 0.5).
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

Point: TypeAlias = Sequence[float]
Size: TypeAlias = tuple[int, int]  # The width, then the height.


def shift(x: float, y: float) -> np.ndarray:
    """Returns the matrix that adds (x, y) to a point."""
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


def affine(
    center: Point, angle: float, translate: Point = (0, 0), scale: float = 1, shear: Point = (0, 0)
) -> np.ndarray:
    """Undoes a shear, a clockwise turn and a zoom about `center`, followed by a move."""
    cos, sin = (round(f(math.radians(angle)), 15) for f in (math.cos, math.sin))
    along_x, along_y = (math.tan(math.radians(degrees)) for degrees in shear)
    unturn = np.array([[cos / scale, sin / scale, 0], [-sin / scale, cos / scale, 0], [0, 0, 1]])
    unshear = np.array([[1 + along_x * along_y, along_x, 0], [along_y, 1, 0], [0, 0, 1]])
    back = shift(-center[0] - translate[0], -center[1] - translate[1])
    return np.asarray(shift(*center) @ unshear @ unturn @ back)


def rotation(
    size: Size, angle: float, expand: bool, center: Point | None, origin: Point = (0, 0)
) -> tuple[np.ndarray, Size]:
    """Returns the map of a counter-clockwise turn, and the result's size.

    An expanded result has its edges rounded outwards to whole distances from `origin`.
    """
    width, height = size
    matrix = affine((width / 2, height / 2) if center is None else center, -angle)
    if not expand:
        return matrix, size
    corners = [[0, width, width, 0], [0, 0, height, height], [1, 1, 1, 1]]
    turned = (shift(-origin[0], -origin[1]) @ matrix)[:2] @ corners
    wider, higher = (math.ceil(axis.max()) - math.floor(axis.min()) for axis in turned)
    return matrix @ shift((width - wider) / 2, (height - higher) / 2), (wider, higher)


def perspective(sources: Sequence[Point], targets: Sequence[Point]) -> np.ndarray:
    """Returns the map that takes each of four targets to its source."""
    if np.shape(sources) != (4, 2) or np.shape(targets) != (4, 2):
        raise ValueError("perspective: needs four startpoints and four endpoints")
    equations = []
    for (u, v), (x, y) in zip(sources, targets, strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    solution = np.linalg.lstsq(np.array(equations, "float64"), np.ravel(sources), rcond=None)[0]
    return np.append(solution, 1).reshape(3, 3)
