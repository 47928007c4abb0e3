import numpy as np

from tests.ops.pooling_rows import adaptive_avg_pool
from tests.ops.references import channels_first, each
from tests.ops.table import ALL, Args, Given, Row, Unlike, X


def triangle(distance):
    return np.maximum(1 - abs(distance), 0)


def cubic(distance, a):
    d = abs(distance)
    far = np.where(d < 2, a * (d**3 - 5 * d**2 + 8 * d - 4), 0)
    return np.where(d <= 1, (a + 2) * d**3 - (a + 3) * d**2 + 1, far)


def resizing(size, count, step, mode, shift, antialias):
    """The [count, size] matrix that resizes one axis."""
    results = np.arange(count)[:, None]
    if mode == "nearest":
        return np.eye(size)[(np.float32(step) * results[:, 0].astype("float32")).astype(int)]
    if antialias:
        distance = (np.arange(size) + 0.5 - (results + 0.5) * step) / max(step, 1)
        weights = cubic(distance, -0.5) if mode == "bicubic" else triangle(distance)
        return weights / weights.sum(1, keepdims=True)
    places = np.arange(-3, size + 3)
    distance = places - ((results + shift) * step - shift)
    weights = cubic(distance, -0.75) if mode == "bicubic" else triangle(distance)
    return weights @ np.eye(size)[places.clip(0, size - 1)]


@channels_first
def interpolate(
    x,
    size=None,
    scale_factor=None,
    mode="nearest",
    align_corners=False,
    align_mode=0,
    recompute_scale_factor=False,
    antialias=False,
):
    rank = x.ndim - 2
    counts = each(size if scale_factor is None else np.multiply(x.shape[2:], scale_factor), rank)
    counts = [int(count) for count in counts]
    if mode == "area":
        return adaptive_avg_pool(x, counts)
    shift = 0 if align_corners or (align_mode and mode != "bicubic") else 0.5
    for axis, (n, m) in enumerate(zip(x.shape[2:], counts, strict=True)):
        by_factor = scale_factor is not None and not recompute_scale_factor
        step = 1 / each(scale_factor, rank)[axis] if by_factor else n / m
        step = (n - 1) / max(m - 1, 1) if align_corners else step
        matrix = resizing(n, m, 0 if m == 1 and rank == 2 else step, mode, shift, antialias)
        x = np.moveaxis(np.tensordot(x, matrix.astype(x.dtype), (axis + 2, 1)), -1, axis + 2)
    return x


def grid_sample(x, grid, mode="bilinear", padding_mode="zeros", align_corners=True):
    y = x.reshape(*x.shape[:2], 1, *x.shape[2:])
    for axis, size in enumerate(x.shape[:1:-1]):
        place = grid[..., axis].reshape(len(x), -1, 1)
        if padding_mode == "reflection":
            place = np.arcsin(np.sin(place * np.pi / 2)) / (np.pi / 2)
        place = (place + 1) / 2 * (size - align_corners) - (not align_corners) / 2
        place = place if padding_mode == "zeros" else place.clip(0, size - 1)
        shares = triangle((place.round() if mode == "nearest" else place) - np.arange(size))
        y = np.einsum("ncp...i,npi->ncp...", y, shares)
    return y.reshape(*x.shape[:2], *grid.shape[1:-1])


def affine_grid(theta, out_shape, align_corners=True):
    def centres(n):
        return (2 * np.arange(n) + 1 - n) / (max(n - 1, 1) if align_corners else n)

    lines = np.meshgrid(*map(centres, out_shape[2:]), indexing="ij")
    return np.einsum("i...,nji->n...j", [*lines[::-1], np.ones_like(lines[0])], theta)


@channels_first
def pixel_shuffle(x, factor):
    n, c, height, width = x.shape
    y = np.zeros((n, c // factor**2, height * factor, width * factor), x.dtype)
    for i, j in np.ndindex(factor, factor):
        y[..., i::factor, j::factor] = x[:, i * factor + j :: factor**2]
    return y


@channels_first
def pixel_unshuffle(x, factor):
    parts = np.stack([x[..., i::factor, j::factor] for i, j in np.ndindex(factor, factor)], 2)
    return parts.reshape(len(x), -1, *parts.shape[3:])


@channels_first
def channel_shuffle(x, groups):
    return np.stack(np.split(x, groups, 1), 2).reshape(x.shape)


IMAGE = X(2, 2, 4, 5)
GRID = X(2, 3, 2, 2, low=-1.5, high=1.5)
FAR = X(2, 3, 2, 2, low=-4, high=4)

ROWS = [
    Row(
        "functional.interpolate",
        interpolate,
        [
            (IMAGE, [7, 3]),
            (IMAGE, [np.array(6, "int32"), 6]),
            Args(IMAGE, scale_factor=[1.7, 2]),
            Args(IMAGE, scale_factor=1.7, recompute_scale_factor=True),
            Args(IMAGE, [4, 5], mode="bicubic"),
            Args(IMAGE, [3, 7], mode="area"),
            Args(IMAGE, [7, 3], mode="bilinear"),
            Args(IMAGE, [1, 8], mode="bilinear"),
            Args(IMAGE, scale_factor=1.7, mode="bilinear", align_mode=1),
            Args(IMAGE, [6, 3], mode="bilinear", align_corners=True, data_format="NHWC"),
            Args(IMAGE, scale_factor=[0.8, 1.5], mode="bicubic"),
            Args(IMAGE, [7, 3], mode="bicubic", align_corners=True),
            Args(X(1, 2, 9, 3), [4, 5], mode="bilinear", antialias=True),
            Args(X(1, 2, 9, 7), scale_factor=0.5, mode="bicubic", antialias=True),
            Args(X(2, 2, 5), [8], mode="linear"),
            Args(X(2, 5, 2), [2], mode="linear", data_format="NWC"),
            Unlike("interpolation to a single pixel", Args(X(2, 2, 5), [1], mode="linear")),
            Args(X(2, 1, 2, 3, 4), [3, 5, 2], mode="trilinear"),
            Args(X(2, 1, 2, 3, 2), scale_factor=1.5),
            Unlike("mode `area`", Args(X(1, 4, 5, 2), [2, 2], mode="area", data_format="NHWC")),
        ],
    ),
    Row("functional.interpolate:integers", interpolate, [(IMAGE, [7, 3])], ("uint8", "int64")),
    Row(
        "functional.upsample",
        interpolate,
        [
            (IMAGE, [5, 7]),
            Args(IMAGE, scale_factor=2, mode="bilinear", align_corners=True, data_format="NHWC"),
            Args(IMAGE, scale_factor=2, mode="bilinear", align_mode=1),
        ],
    ),
    Row(
        "functional.grid_sample",
        grid_sample,
        [
            (IMAGE, GRID),
            (IMAGE, GRID, "bilinear", "zeros", False),
            (IMAGE, GRID, "bilinear", "border"),
            (IMAGE, FAR, "bilinear", "reflection"),
            (IMAGE, FAR, "bilinear", "reflection", False),
            (IMAGE, GRID, "nearest"),
            (IMAGE, FAR, "nearest", "reflection", False),
            (X(1, 1, 1, 5), Given([[[[-0.75, 0], [-0.25, 0], [0.25, 0]]]], grad=False), "nearest"),
            (X(2, 2, 2, 3, 4), X(2, 2, 1, 3, 3, low=-1.2, high=1.2)),
        ],
    ),
    Row(
        "functional.affine_grid",
        affine_grid,
        [
            (X(2, 2, 3), [2, 1, 3, 4]),
            (X(2, 2, 3), [2, 1, 1, 4], False),
            (X(2, 3, 4), [2, 1, 2, 3, 2]),
            Unlike("`affine_grid` of size 1", (X(2, 2, 3), [2, 1, 1, 4])),
        ],
    ),
    Row(
        "functional.pixel_shuffle",
        pixel_shuffle,
        [(X(2, 8, 2, 3), 2), Args(X(2, 1, 2, 18), 3, data_format="NHWC")],
        ALL,
    ),
    Row(
        "functional.pixel_unshuffle",
        pixel_unshuffle,
        [(X(2, 2, 4, 6), 2), Args(X(2, 3, 6, 2), 3, data_format="NHWC")],
        ALL,
    ),
    Row(
        "functional.channel_shuffle",
        channel_shuffle,
        [(X(2, 6, 2, 3), 2), Args(X(2, 1, 2, 6), 3, data_format="NHWC")],
        ALL,
    ),
]
