"""Layers with parameters, images and losses."""

import numpy as np

from tests.fluid.fluid_table import case, given, ids, positive, real, takes
from umiak import fluid

L = fluid.layers
RAGGED = [[2, 1, 3]]
IMAGE, VOLUME = real(2, 4, 7, 6), real(2, 2, 4, 5, 4)


def layer(label, *inputs, options=None, **arguments):
    """A case of the layer that the label's first word names."""
    function = getattr(L, label.split()[0])
    case(
        label, lambda *x: function(*x, **arguments), *inputs, **{"eager": False, **(options or {})}
    )


FORWARD = {"gradients": False}
layer("fc", real(2, 3, lod=RAGGED), size=4, act="tanh")
layer("fc on later axes", real(2, 3, 4), size=2, num_flatten_dims=2, bias_attr=False, name="head")
case(
    "fc of several",
    lambda *x: L.fc(list(x), 3, act="softmax"),
    real(2, lod=RAGGED),
    real(6, 4),
    eager=False,
)
case(
    "fc with a shared weight",
    lambda x: L.fc(L.fc(x, 3, param_attr="w"), 3, param_attr="w"),
    real(2, 3),
    eager=False,
)
layer("embedding", ids(5, 1, lod=RAGGED), size=[5, 3], padding_idx=-1)
layer("embedding sparse", ids(5, 4, 2, 1), size=[5, 3], is_sparse=True)
case(
    "embedding with a last axis",
    lambda x: fluid.embedding(x, [5, 3], padding_idx=2),
    ids(5, 1, lod=RAGGED),
    eager=False,
)

layer("conv2d", IMAGE, num_filters=3, filter_size=3, padding=1, act="relu")
layer(
    "conv2d in groups",
    IMAGE,
    num_filters=6,
    filter_size=[3, 2],
    stride=2,
    dilation=[1, 2],
    groups=2,
)
layer(
    "conv2d depthwise",
    IMAGE,
    num_filters=4,
    filter_size=3,
    groups=4,
    use_cudnn=False,
    bias_attr=False,
)
layer(
    "conv2d same", IMAGE, num_filters=2, filter_size=4, stride=2, padding="SAME", data_format="NHWC"
)
layer("conv2d uneven", IMAGE, num_filters=2, filter_size=3, padding=[0, 1, 2, 0])
layer("conv3d", VOLUME, num_filters=3, filter_size=2, stride=[1, 2, 1], padding=1)
layer("conv2d_transpose", IMAGE, num_filters=3, filter_size=3, stride=2, padding=1)
layer("conv2d_transpose to a size", IMAGE, num_filters=2, output_size=[15, 13], stride=2, groups=2)
layer("pool2d", IMAGE, pool_size=3, pool_stride=2, pool_padding=1)
layer("pool2d ceil", IMAGE, pool_size=2, pool_type="avg", pool_stride=2, ceil_mode=True)
layer("pool2d inclusive", IMAGE, pool_size=3, pool_type="avg", pool_padding=1, exclusive=False)
layer("pool2d global", IMAGE, pool_type="avg", global_pooling=True, data_format="NHWC")
layer("pool2d same", IMAGE, pool_size=3, pool_stride=2, pool_padding="SAME")
layer("pool3d", VOLUME, pool_size=2, pool_type="avg", pool_stride=2)
layer("adaptive_pool2d", IMAGE, pool_size=[3, 4], pool_type="avg")
layer("adaptive_pool2d with positions", IMAGE, pool_size=2, require_index=True)
layer("batch_norm", IMAGE, act="relu", momentum=0.8)
layer("batch_norm of rows", real(3, lod=RAGGED), name="norm", moving_mean_name="mean")
layer("batch_norm with stored statistics", IMAGE, use_global_stats=True, data_layout="NHWC")
layer("batch_norm in testing", IMAGE, is_test=True, options=FORWARD)
layer("layer_norm", real(3, 4, lod=RAGGED), act="tanh")
layer("layer_norm on the last axis", IMAGE, shift=False, begin_norm_axis=3)
layer("group_norm", IMAGE, groups=2, param_attr="scale", bias_attr="shift")
layer("group_norm without parameters", IMAGE, groups=2, options=FORWARD)
layer("instance_norm", IMAGE)
for mode in ("all", "channel", "element"):
    layer(f"prelu {mode}", IMAGE, mode=mode)
layer("affine_channel", IMAGE, real(4), real(4), act="relu")
layer("dropout in testing", real(3, lod=RAGGED), dropout_prob=0.3, is_test=True, options=FORWARD)
layer("dropout of nothing", IMAGE, dropout_prob=0.0, dropout_implementation="upscale_in_train")
for mode in ("constant", "reflect", "edge"):
    layer(f"pad2d {mode}", IMAGE, paddings=[1, 0, 2, 3], mode=mode, pad_value=0.5)
layer("pad2d with channels last", IMAGE, paddings=[1, 0, 2, 3], data_format="NHWC")
layer("resize_nearest", IMAGE, out_shape=[10, 4])
layer("resize_nearest by a factor", IMAGE, scale=1.5, align_corners=False)
layer("resize_bilinear", IMAGE, out_shape=[10, 4])
for mode in (0, 1):
    layer(f"resize_bilinear in mode {mode}", IMAGE, scale=1.5, align_corners=False, align_mode=mode)
layer("resize_bilinear to a variable's size", IMAGE, given([5, 9], "int32", batched=False))
layer("temporal_shift", real(6, 8, 2, 2), seg_num=3)
layer("im2sequence", IMAGE, filter_size=[3, 2], stride=2, padding=[1, 0, 0, 1])
layer("pixel_shuffle", IMAGE, upscale_factor=2)
layer("shuffle_channel", IMAGE, group=2)

LABELS = ids(4, 6, 1)
layer("cross_entropy", positive(4, lod=RAGGED), LABELS)
layer("cross_entropy with ignored labels", positive(6, 4), LABELS, ignore_index=1)
case(
    "cross_entropy of soft labels",
    lambda x, y: L.cross_entropy(x, L.one_hot(y, 4), True),
    positive(6, 4),
    LABELS,
)
layer("softmax_with_cross_entropy", real(4, lod=RAGGED), LABELS, ignore_index=2)
layer(
    "softmax_with_cross_entropy on an axis",
    real(2, 4, 3),
    ids(4, 2, 1, 3),
    axis=1,
    return_softmax=True,
    options=FORWARD,
)
layer("square_error_cost", real(2, lod=RAGGED), real(6, 2))
layer("mse_loss", real(6, 2), real(6, 2))
layer("smooth_l1", real(3, 4), real(3, 4), sigma=2.0)
layer("cos_sim", real(3, lod=RAGGED), real(6, 3))
layer("cos_sim against one row", real(6, 3), real(1, 3))
layer("label_smooth", positive(4, lod=RAGGED), epsilon=0.2, options=FORWARD)
layer("huber_loss", real(6, 1), real(6, 1), delta=0.5)


def as_labels(y):
    labels = L.cast(y, "float32")
    labels.stop_gradient = True
    return labels


case("log_loss", lambda x, y: L.log_loss(x, as_labels(y)), positive(6, 1), ids(2, 6, 1))
case(
    "smooth_l1 with weights",
    lambda x, y, a, b: L.smooth_l1(x, y, as_labels(a), as_labels(b)),
    real(3, 4),
    real(3, 4),
    ids(3, 3, 4),
    ids(3, 3, 4),
)
case(
    "label_smooth with a prior",
    lambda x, p: L.label_smooth(x, as_labels(p)),
    positive(3, 4),
    given([[0, 2, 1, 1]], batched=False),
    gradients=False,
)
case(
    "sigmoid_cross_entropy_with_logits",
    lambda x, y: [
        L.sigmoid_cross_entropy_with_logits(x, as_labels(y), 2, normalize=normalize)
        for normalize in (False, True)
    ],
    real(3, lod=RAGGED),
    ids(3, 6, 3),
)
case(
    "softmax_with_cross_entropy of soft labels",
    lambda x, y: L.softmax_with_cross_entropy(x, L.softmax(as_labels(y)), True),
    real(6, 4),
    ids(3, 6, 4),
)

case("accuracy", lambda x, y: L.accuracy(x, y, 2), real(6, 4), LABELS, gradients=False)
case(
    "auc",
    lambda x, y: L.auc(x, y, num_thresholds=15, slide_steps=2)[:2],
    positive(9, 2),
    ids(2, 9, 1),
    steps=3,
)
case(
    "ctr_metric_bundle",
    lambda x, y: fluid.contrib.layers.ctr_metric_bundle(x, as_labels(y)),
    positive(6, 1),
    ids(2, 6, 1),
    steps=2,
)

BOXES = np.random.RandomState(0).uniform(0, 0.5, (2, 12, 4)) + np.array([0, 0, 0.5, 0.5])
DETECTIONS = given(BOXES, "float32"), positive(2, 3, 12)
for label, arguments in {
    "": (0.2, 8, 5, 0.4),
    " in pixels": (0.2, -1, -1, 0.8, False, 0.9, -1),
    " without results": (0.95, 8, 5),
}.items():
    case(
        "multiclass_nms" + label,
        lambda *x, a=arguments: L.multiclass_nms(*x, *a),
        *DETECTIONS,
        shapes=False,
        gradients=False,
    )

NETS = fluid.nets
case(
    "simple_img_conv_pool",
    lambda x: NETS.simple_img_conv_pool(x, 2, 3, 2, 2, act="relu"),
    IMAGE,
    eager=False,
)
case(
    "img_conv_group",
    lambda x: NETS.img_conv_group(x, [2, 3], 2, conv_act="relu", conv_with_batchnorm=[True, False]),
    IMAGE,
    eager=False,
)
case("glu", NETS.glu, real(3, 4))


@takes(real(3, 4), eager=False)
def layer_helper(x):
    helper = fluid.layer_helper.LayerHelper(
        "mine", input=x, param_attr=None, bias_attr=None, act="tanh"
    )
    weight = helper.create_parameter(helper.param_attr, [4, 2], helper.input_dtype())
    product = helper.create_variable_for_type_inference(x.dtype)
    helper.append_op(
        type="mul", inputs={"X": helper.input(), "Y": weight}, outputs={"Out": product}
    )
    offset = L.create_parameter([2], "float32", is_bias=True)
    level = L.create_global_var([1], 0.5, "float32", persistable=True)
    return helper.append_activation(helper.append_bias_op(product)), L.elementwise_mul(
        offset, level
    )
