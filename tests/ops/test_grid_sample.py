"""Sampling at the edge of an image, and far outside it."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import umiak
from tests.operands import leaf
from umiak import to_tensor
from umiak.nn import functional as F
from umiak.vision.ops import deform_conv2d

EVERY_SHAPE = pytest.mark.parametrize("sizes", [(2, 5), (1, 3), (3, 2, 5)], ids=str)
EITHER_ALIGNMENT = pytest.mark.parametrize("align_corners", [False, True])


def grid_of(coordinates, axes):
    points = list(itertools.product(coordinates, repeat=axes))
    return leaf(np.reshape(points, (1,) * axes + (-1, axes)), "float32")


@EVERY_SHAPE
@EITHER_ALIGNMENT
@pytest.mark.parametrize("padding", ["border", "reflection"])
def test_a_flat_image_has_no_slope_at_its_edge(padding, align_corners, sizes):
    grid = grid_of([-3, -1, -0.8, -0.5, 0, 0.5, 0.8, 1, 3], len(sizes))
    out = F.grid_sample(umiak.full([1, 1, *sizes], 7.0), grid, "bilinear", padding, align_corners)
    assert_allclose(out.numpy(), 7, 1e-6)
    assert_allclose(umiak.grad(out, grid)[0], 0, atol=1e-5)


@pytest.mark.parametrize("padding", ["border", "reflection"])
def test_a_ramp_has_its_slope_only_between_the_edge_pixels(padding):
    grid = leaf([[[[x, 0] for x in (-1, -0.99, 0, 0.99, 1)]]])
    out = F.grid_sample(leaf([[[[5, 6, 7]]]]), grid, padding_mode=padding)
    assert_allclose(umiak.grad(out, grid)[0][0, 0, :, 0], [0, 1, 1, 1, 0])


@EVERY_SHAPE
@EITHER_ALIGNMENT
@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_a_far_point_reads_what_a_nearer_one_does(padding, mode, align_corners, sizes, rng):
    image = leaf(rng.normal(size=(1, 2, *sizes)), "float32")
    # Multiples of the mirror images' period, and of which infinity is none.
    distances = [8, 1e10, 1e20, 3e38] + [np.inf] * (padding != "reflection")
    outcomes = []
    for far in distances:
        grid = grid_of([-far, 0.25, far], len(sizes))
        out = F.grid_sample(image, grid, mode, padding, align_corners)
        grads = umiak.grad(out, [image, grid] if mode == "bilinear" else image)
        outcomes.append([result.numpy() for result in (out, *grads)])
    for near, *others in zip(*outcomes, strict=True):
        assert np.isfinite(near).all()
        for other in others:
            assert_array_equal(other, near)


def test_an_offset_far_outside_reads_zeros():
    offset = leaf(np.reshape([3e38, -np.inf, np.inf, 0, 0, 0, 0, 0], (1, 2, 1, 4)), "float32")
    out = deform_conv2d(umiak.ones([1, 1, 1, 4]), offset, umiak.ones([1, 1, 1, 1]))
    assert out.flatten().tolist() == [0, 0, 0, 1]
    assert not umiak.grad(out, offset)[0][..., :3].any()


def test_a_coordinate_that_is_nan_shows():
    for padding in ("zeros", "border", "reflection"):
        grid = to_tensor([[[[np.nan, 0]]]])
        assert F.grid_sample(umiak.ones([1, 1, 2, 2]), grid, padding_mode=padding).isnan()
