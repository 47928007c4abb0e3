import numpy as np

from tests.ops.references import sigmoid
from tests.ops.table import DTYPE, Args, Row, X

WIDE = ("float32", "float64")


def maxout(x, groups, axis=1):
    runs = np.moveaxis(x, axis, -1)
    return np.moveaxis(runs.reshape(*runs.shape[:-1], -1, groups).max(-1), -1, axis)


def swiglu(x, y=None):
    x, y = np.split(x, 2, -1) if y is None else (x, y)
    return x * sigmoid(x) * y


def rrelu(x, lower=1 / 8, upper=1 / 3, training=True):
    return np.where(x < 0, x * (lower + upper) / 2, x)


def sequence_mask(x, maxlen=None, dtype="int64"):
    return (np.arange(x.max() if maxlen is None else maxlen) < x[..., None]).astype(dtype)


def gather_tree(ids, parents):
    beams, steps = np.indices(ids.shape[1:])[1], []
    for own, before in zip(ids[::-1], parents[::-1], strict=True):
        steps.append(np.take_along_axis(own, beams, 1))
        beams = np.take_along_axis(before, beams, 1)
    return np.array(steps[::-1])


def temporal_shift(x, seg_num, shift_ratio=0.25, data_format="NCHW"):
    axis = data_format.index("C")
    frames = np.moveaxis(x, axis, 1)
    runs, count = frames.reshape(-1, seg_num, *frames.shape[1:]), int(x.shape[axis] * shift_ratio)
    padded = np.pad(runs, [(0, 0), (1, 1), (0, 0), (0, 0), (0, 0)])
    parts = padded[:, :-2, :count], padded[:, 2:, count : 2 * count], runs[:, :, 2 * count :]
    return np.moveaxis(np.concatenate(parts, 2).reshape(frames.shape), 1, axis)


def rms_norm(x, shape, weight=1, eps=1e-5):
    inverse = (np.mean(x * x, tuple(range(-len(shape), 0)), keepdims=True) + eps) ** -0.5
    return x * inverse * weight, inverse.ravel()


def local_response_norm(x, size, alpha=1e-4, beta=0.75, k=1.0, data_format="NCHW"):
    rows = np.moveaxis(x, axis := data_format.index("C"), 0)
    starts = range(-(size // 2), len(rows) - size // 2)
    sums = np.array([(rows[max(i, 0) : i + size] ** 2).sum(0) for i in starts])
    return np.moveaxis(rows / (k + alpha * sums / size) ** beta, 0, axis)


def lp_pool(x, p, size, stride=None, padding=0, ceil_mode=False, data_format="NC"):
    x, stride = x**p, stride or size
    for axis in range(2, x.ndim) if data_format[1] == "C" else range(1, x.ndim - 1):
        lines, rounded = np.moveaxis(x, axis, 0), np.ceil if ceil_mode else np.floor
        starts = np.arange(int(rounded((len(lines) + 2 * padding - size) / stride)) + 1) * stride
        sums = [lines[max(i, 0) : i + size].sum(0) for i in starts - padding]
        x = np.moveaxis(np.array(sums), 0, axis)
    return x ** (1 / p)


def maxima_in(*windows):
    """The reference for those windows on each axis."""

    def reference(x, *settings):
        positions = np.arange(x[0, 0].size).reshape(x.shape[2:])
        mask = np.zeros([*x.shape[:2], *map(len, windows)], "int32")
        for cell in np.ndindex(mask.shape):
            box = tuple(slice(*axis[i]) for axis, i in zip(windows, cell[2:], strict=True))
            mask[cell] = positions[box].flat[x[cell[:2]][box].argmax()]
        planes = x.reshape(*x.shape[:2], -1)
        out = np.take_along_axis(planes, mask.reshape(*x.shape[:2], -1), 2).reshape(mask.shape)
        return out, mask

    return reference


def zeropad2d(x, padding, data_format="NCHW"):
    margins = {"H": padding[2:], "W": padding[:2]}
    return np.pad(x, [margins.get(axis, (0, 0)) for axis in data_format])


def moe_permute(x, scale, routes, chances, experts, counts, alignment, gathers=True, *flags):
    total = flags[2] if flags else sum(-(-count // alignment) * alignment for count in counts)
    out, probabilities, owners = np.zeros([total, x.shape[1]]), np.zeros(total), np.full(total, -1)
    rows, row = np.full([len(x), experts], -1, "int32"), 0
    for expert in range(experts):
        for token, slot in np.argwhere(routes == expert):
            out[row], probabilities[row], owners[row] = x[token], chances[token, slot], expert
            rows[token, expert], row = row, row + 1
        row += -row % alignment
    scales = np.zeros(0) if scale is None else (out[:, :1] != 0) * scale[0]
    results = out if gathers else out[:0], rows, probabilities, scales
    return (*results, owners.astype("int32")) if flags else results


def moe_unpermute(x, rows, routes, chances, tokens, experts, mixed=True, weighted=False):
    out, found = np.zeros([tokens, x.shape[1]]), np.zeros(routes.shape)
    for token, slot in np.argwhere(routes >= 0):
        row = rows[token, routes[token, slot]]
        found[token, slot] = chances[row]
        out[token] += x[row] * (chances[row] if weighted else 1)
    return out, found


def unchanged(x, *args, **kwargs):
    return x


ROUTES = np.int32([[2, 0], [-1, 2], [2, -1]])
ROW_MAP = np.int32([[0, -1, 2], [-1, -1, 3], [-1, -1, 4]])
SCALES = np.full([3, 1], 2, "float32")

ROWS = [
    Row("functional.maxout", maxout, [(X(2, 4, 1, 2), 2), (X(2, 1, 2, 6), 3, -1)], WIDE),
    Row("functional.swiglu", swiglu, [X(2, 4), (X(2, 3), X(2, 3))], WIDE),
    Row("functional.rrelu", rrelu, [Args(X(2, 3), training=False), (X(4), 0.3, 0.3)], WIDE),
    Row(
        "functional.dropout1d",
        unchanged,
        [(X(2, 2, 2, grad=False), 0.0, True, True), (X(2, 3), 0.3, False)],
        WIDE,
    ),
    Row(
        "functional.feature_alpha_dropout",
        lambda x, p, training=True: x * (not training),
        [(X(2, 2, 2), 1.0), (X(2, 2, 2), 0.3, False)],
        WIDE,
    ),
    Row(
        "functional.sequence_mask",
        sequence_mask,
        [(np.array([2, 0, 3]),), (np.int32([[1], [5]]), 4, DTYPE)],
        ("bool", "float32"),
    ),
    Row(
        "functional.gather_tree",
        gather_tree,
        [
            (
                X(3, 2, 2, low=0, high=9),
                np.array([[[0, 0], [1, 1]], [[1, 0], [1, 0]], [[0, 0], [0, 1]]]),
            )
        ],
        ("int64",),
    ),
    Row(
        "functional.temporal_shift",
        temporal_shift,
        [(X(4, 4, 1, 2), 2), Args(X(3, 1, 2, 5), 3, 0.4, data_format="NHWC")],
        WIDE,
    ),
    Row(
        "functional.bilinear",
        lambda a, b, weight, bias=0: np.einsum("ni,kij,nj->nk", a, weight, b) + bias,
        [(X(2, 3), X(2, 2), X(4, 3, 2), X(1, 4))],
        WIDE,
    ),
    Row(
        "functional.rms_norm", rms_norm, [(X(2, 3), [3]), (X(2, 2, 3), [2, 3], X(2, 3), 0.5)], WIDE
    ),
    Row(
        "functional.local_response_norm",
        local_response_norm,
        [(X(2, 4, 1, 2), 3, 0.5), (X(2, 2, 5), 2, 0.3, 0.5, 2.0, "NLC")],
        WIDE,
    ),
    Row(
        "functional.lp_pool1d",
        lp_pool,
        [(X(2, 2, 4), 2.0, 2), (X(2, 6, 2, low=0.2), 3.0, 3, 2, 1, True, "NLC")],
        WIDE,
    ),
    Row(
        "functional.lp_pool2d",
        lp_pool,
        [(X(2, 1, 4, 2), 1.0, 2), (X(2, 4, 4, 2), 2.0, 3, 2, 1, True, "NHWC")],
        WIDE,
    ),
    Row(
        "functional.fractional_max_pool2d",
        maxima_in([(0, 2), (2, 5), (5, 7)], [(0, 2), (2, 3), (3, 5), (5, 7)]),
        [(X(2, 2, 7, 7), [3, 4], None, 0.3, True)],
        WIDE,
    ),
    Row(
        "functional.fractional_max_pool2d:overlapping",
        maxima_in([(0, 3), (2, 5)], [(0, 3), (2, 5), (3, 6)]),
        [(X(2, 1, 5, 6), [2, 3], 3, 0.6, True)],
        WIDE,
    ),
    Row(
        "functional.fractional_max_pool3d",
        maxima_in([(0, 2), (1, 3)], [(0, 2), (1, 3)], [(0, 2), (2, 4)]),
        [(X(2, 1, 3, 3, 4), 2, 2, 0.3, True)],
        WIDE,
    ),
    Row(
        "functional.zeropad2d",
        zeropad2d,
        [(X(2, 1, 2, 2), [1, 0, 2, 1]), (X(2, 1, 2, 2), [0, 1, 1, 0], "NHWC")],
        WIDE,
    ),
    Row(
        "functional.moe_permute",
        moe_permute,
        [
            (X(3, 2), None, ROUTES, X(3, 2), 3, [1, 0, 3], 2),
            (X(3, 2), SCALES, ROUTES, X(3, 2), 3, [], 2, False, True, True, 7),
        ],
        WIDE,
        result=(None, None, None, "float32", None),
    ),
    Row(
        "functional.moe_unpermute",
        moe_unpermute,
        [
            (X(6, 2), ROW_MAP, ROUTES, X(6), 3, 3),
            (X(6, 2), ROW_MAP, ROUTES, X(6), 3, 3, False, True),
        ],
        WIDE,
    ),
]
