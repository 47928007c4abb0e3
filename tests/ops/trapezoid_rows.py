import numpy as np

from tests.ops.table import Args, Row, X


def areas(y, x=None, dx=1, axis=-1):
    y = np.moveaxis(y, axis, -1)
    widths = dx if x is None else np.diff(x if x.ndim == 1 else np.moveaxis(x, axis, -1))
    return np.moveaxis((y[..., 1:] + y[..., :-1]) / 2 * widths, -1, axis)


SAMPLES = [X(4), (X(2, 3), X(2, 3)), Args(X(3, 2), X(3), axis=0), Args(X(2, 3), dx=0.5)]

ROWS = [
    Row(name, lambda *a, f=f, axis=-1, **k: f(areas(*a, axis=axis, **k), axis), SAMPLES, slack=2)
    for name, f in [("trapezoid", np.sum), ("cumulative_trapezoid", np.cumsum)]
]
