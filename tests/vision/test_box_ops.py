"""What tests/schema cannot take from Paddle: refusals, and arguments that Paddle passes over."""

import pytest

import umiak
from umiak import _legacy_C_ops
from umiak.vision import ops


@pytest.fixture
def boxes():
    return umiak.to_tensor([[0.0, 0, 4, 4], [0, 0, 4, 5], [8, 8, 9, 9], [5, 5, 6, 6]])


def test_nms_keeps_top_k_without_categories(boxes):
    scores = umiak.to_tensor([0.5, 0.9, 0.1, 0.7])
    assert ops.nms(boxes, 0.5, scores).tolist() == [1, 3, 2]
    assert ops.nms(boxes, 0.5, scores, top_k=2).tolist() == [1, 3]
    assert ops.nms(boxes, 0.5, top_k=9).tolist() == [0, 2, 3]


def test_nms_keeps_categories_apart_without_scores(boxes):
    labels = umiak.to_tensor([1, 0, 2, 0])
    assert ops.nms(boxes, 0.5, None, labels, [0, 1]).tolist() == [0, 1, 3]


def test_nms_of_no_boxes_keeps_none(boxes):
    assert ops.nms(boxes[:0], 0.5, umiak.zeros([0])).tolist() == []


@pytest.mark.parametrize("layer", [ops.RoIAlign, ops.RoIPool])
def test_each_bin_passes_its_gradient_to_the_image(layer, boxes):
    image = umiak.arange(100.0).reshape([1, 1, 10, 10])
    image.stop_gradient = False
    layer(2)(image, boxes, umiak.to_tensor([4], "int32")).sum().backward()
    assert image.grad.sum().item() == pytest.approx(4 * 2 * 2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda b: ops.nms(b, top_k=-1), ValueError, "top_k must not be negative"),
        (lambda b: ops.nms(b, category_idxs=b[:, 0]), ValueError, "needs the list of categories"),
        (lambda b: ops.roi_pool(b, b, b, (1, 2, 3)), ValueError, "must be one integer or 2"),
        (lambda b: ops.prior_box(b, b, 2.0, steps=1.0), ValueError, "a width and a height"),
        (lambda b: _legacy_C_ops.nms(b, "iou", 0.5), TypeError, "has no attribute 'iou'"),
        (lambda b: _legacy_C_ops.nms(b, 0.5), TypeError, "names and values in turn"),
        (lambda b: _legacy_C_ops.matrix_nms(b, b), TypeError, "'score_threshold' is missing"),
    ],
)
def test_a_wrong_argument_is_named(call, error, message, boxes):
    with pytest.raises(error, match=message):
        call(boxes)


@pytest.mark.parametrize(("mode", "channels"), [("unchanged", 3), ("rgb", 3), ("gray", 1)])
def test_decode_jpeg_gives_channels_first(tmp_path, mode, channels):
    image = pytest.importorskip("PIL.Image")
    image.new("RGB", (5, 4), (128, 128, 128)).save(tmp_path / "a.jpg")
    data = ops.read_file(tmp_path / "a.jpg")
    assert ops.decode_jpeg(data, mode).tolist() == [[[128] * 5] * 4] * channels
    with pytest.raises(ValueError, match="no whole JPEG file"):
        ops.decode_jpeg(data[:300], mode)


def test_yolo_loss_has_the_gradient_of_two_boxes_in_one_cell():
    boxes = umiak.to_tensor([[[0.3, 0.3, 0.5, 0.5], [0.4, 0.2, 0.6, 0.4]]], "float64")

    def loss(x):
        return ops.yolo_loss(x, boxes, umiak.to_tensor([[0, 1]]), [8, 8], [0], 2, 0.9, 8).sum()

    x = umiak.linspace(-1, 1, 28, "float64").reshape([1, 7, 2, 2])
    direction = x.sin() + 2
    slope = (loss(x + 1e-6 * direction) - loss(x - 1e-6 * direction)) / 2e-6
    x.stop_gradient = False
    assert float((umiak.grad(loss(x), x)[0] * direction).sum()) == pytest.approx(float(slope))


@pytest.mark.parametrize(("limit", "kept"), [(0.49, [0, 2]), (0.51, [0, 1, 2])])
def test_rotated_boxes_are_suppressed_by_the_area_that_they_share(limit, kept):
    square, clockwise_diamond = [0, 0, 2, 0, 2, 2, 0, 2], [1, 0, 0, 1, 1, 2, 2, 1]
    beside = [2.5, 1.6, 3.4, 2.5, 2.5, 3.4, 1.6, 2.5]  # Only its upright hull meets the square.
    boxes = umiak.to_tensor([[square, clockwise_diamond, beside]], "float32")
    scores = umiak.to_tensor([[[0.9, 0.8, 0.7]]])
    rows, index, _ = umiak._C_ops.multiclass_nms3(boxes, scores, None, 0, 9, 9, limit, True, 1, -1)
    assert index.flatten().tolist() == kept
    assert rows[:, 2:].tolist() == boxes[0, kept].tolist()
