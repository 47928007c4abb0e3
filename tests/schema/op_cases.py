"""Calls of `_C_ops`. A case is an expression over the inputs in `export_models.INPUTS`."""

import ast

import numpy as np

from tests.exporting.export_models import INPUTS, paddle

CASES = """
[f(m) for f in (C.abs, C.asinh, C.atan, C.ceil, C.cos, C.cosh, C.erf, C.exp, C.expm1, C.floor)]
[f(m) for f in (C.relu, C.relu6, C.sigmoid, C.sign, C.silu, C.sin, C.sinh, C.softsign, C.square)]
[f(m) for f in (C.swish, C.tan, C.tanh, C.trunc, C.logsigmoid, C.tanh_shrink, C.hardswish, C.rint)]
[f(m.abs()) for f in (C.log, C.log10, C.log1p, C.log2, C.reciprocal, C.rsqrt, C.sqrt)]
C.acos(m.tanh()), C.asin(m.tanh()), C.atanh(m.tanh() / 2), C.acosh(m.abs() + 1), C.angle(m)
C.conj(m), C.assign(m), C.share_data(m), C.is_empty(m), C.bitwise_not(k), C.logical_not(m > 0)
C.isfinite(m.log()), C.isinf(1 / m.floor()), C.isnan(m.log()), C.round(m, 1)
C.increment(m.sum(), 2)
C.celu(m, 2.0), C.elu(m, 0.5), C.gelu(m, True), C.logit(m, 0.1), C.maxout(x, 2, 1), C.mish(m, 20.0)
C.selu(m, 1.1, 1.6), C.softplus(m, 2.0, 1.0), C.stanh(m, 0.5, 2.0), C.thresholded_relu(m, 0.2, -1.0)
C.hardshrink(m, 0.3), C.softshrink(m, 0.3), C.hardsigmoid(m, 0.2, 0.4), C.hardtanh(m, -0.3, 0.6)
C.leaky_relu(m, 0.2), C.pow(m, 3.0), C.prelu(x, W(4), "NCHW", "channel"), C.swiglu(m, None)
C.cast(m, paddle.int32), C.clip(m, -0.5, 0.4), C.clip(m, m.mean(), 1.0), C.scale(m, 2.0, 1.0, False)
[f(m, m[:1]) for f in (C.add, C.subtract, C.multiply, C.divide)]
[f(m, m[:1]) for f in (C.maximum, C.minimum, C.fmax, C.fmin)]
[f(k, k[:1]) for f in (C.equal, C.not_equal, C.less_than, C.less_equal, C.greater_than)]
[f(k, k[:1]) for f in (C.greater_equal, C.bitwise_and, C.bitwise_or, C.bitwise_xor)]
[f(m > 0, k > 1) for f in (C.logical_and, C.logical_or, C.logical_xor)]
C.floor_divide(k - 2, k + 1), C.remainder(k - 2, k + 1), C.elementwise_pow(m.abs(), m)
C.atan2(m, -m)
C.erfinv(m.tanh() / 2), C.lgamma(m), C.gammaln(m.abs()), C.digamma(m.abs()), C.polygamma(m.abs(), 2)
C.heaviside(m.floor(), m[:1])
C.warpctc(s, j[:1, :2].tile([s.shape[1], 1]), ids[0] * 0 + 1, ids[0] % 2, 7, False)
C.bitwise_left_shift(k, k, True), C.bitwise_right_shift(k * 9, k, True), C.equal_all(k, k + 0)
C.add_n([m, m * m]), C.isclose(m, m + 0.1, 0.1, 0.0, False), C.allclose(m, m + 0.1, 0.0, 0.2, False)
C.lerp(m, m * m, m.sigmoid()), C.masked_fill(m, k > 1, W(1)[0]), C.where(k > 1, m, -m)
C.bmm(s, s.mT), C.dot(m, m), C.addmm(W(6, 2), W(6, 6) + m.sum(), W(6, 2), 0.5, 2.0), C.mv(m, W(6))
C.matmul(m, m, True, False), C.linear_v2(m, W(6, 2), W(2), False)
C.einsum([s, s], "ntc,nuc->ntu")[0]
C.inverse(m.T @ m + paddle.eye(6) * 5), C.solve(m.T @ m + paddle.eye(6) * 5, W(6, 2))
C.baddbmm(W(1, 1, 8), s.mT, s, 0.5, 2.0), C.cross(m[:, :3], m[:, 3:], 1), C.kron(m, W(2, 2))
C.multi_dot([m, W(6, 2), W(2, 3)]), C.matrix_power(gram(m), -2), C.overlap_add(s.mT, 3, -1)
C.cholesky(gram(m), True), C.cholesky_solve(m.T, gram(m), False)
C.triangular_solve(gram(m), m.T, False, True, False)
C.det(gram(m) / 6), C.slogdet(gram(m)), *C.slogdet_v2(-gram(m)[1:, 1:])
*C.lu(s, True), *C.lu_unpack(*C.lu(s, True)[:2], True, True)
C.lu_solve(m.T, *C.lu(gram(m), True)[:2], "T"), *C.qr(s, "reduced")
*map(abs, C.svd(s, False)), C.svdvals(s), *C.lstsq(gram(m)[:, :4], m.T, 1e-6, "gelsd")
C.eigh(gram(m), "U")[0], C.eigvalsh(gram(m), "L", False)[0]
C.eig(gram(m))[0].abs().sort(), C.eigvals(gram(m)).abs().sort()
C.fake_quantize_dequantize_abs_max(m, 4, 0)
C.fake_channel_wise_quantize_dequantize_abs_max(m, 8, 1, 1)
C.fake_quantize_dequantize_moving_average_abs_max(m, RATE, None, None, 0.9, 5, True, 1)[0]
C.matrix_rank(s, 1.0, False, False), C.matrix_rank_tol(s, W(1).abs(), False, False)
C.matrix_rank_atol_rtol(gram(m), W(1).abs()[0], paddle.full([], 0.9), True)
C.dist(m, m * m, 3.0), C.p_norm(m, 3.0, 1, 1e-12, True, False)
C.frobenius_norm(s, [1, 2], False, False)
C.diagonal(s, 1, 1, 2), C.trace(s, -1, 1, 2), C.diag_embed(m, 1, 0, 2)
C.fill_diagonal(m, 2.0, 1, False), C.fill_diagonal_tensor(s, s.diagonal(1, 1, 2) * 2, 1, 1, 2)
C.tril_indices(3, 3, 0, paddle.int64, CPU) + k[0], C.triu_indices(3, 4, 1, paddle.int32, CPU) + j[0]
C.i0(m), C.i0e(m), C.i1(m), C.i1e(m), C.gammaincc(m.abs(), m.exp()), C.copysign(m, m.cos())
C.nextafter(m, -m), C.searchsorted(m.sort(), m.cos(), True, True)
*C.cummax(m, 1, paddle.int64), *C.cummin(m, 0, paddle.int32)
C.logcumsumexp(m, 1, False, False, True)
C.poisson(m * 0), C.standard_gamma(m.exp()) > 0, C.binomial(k.astype("float32"), m * 0 + 1)
C.all(k > 0, [1], True), C.any(k > 2, [], False), C.amax(m, [1], False), C.amin(m, [0], True)
C.max(x, [1, 2], True), C.min(m, [], False), C.mean(x, [-1], False), C.mean_all(m)
C.sum(m, [1], None, True), C.sum(k > 1, [0], None, False), C.sum(m, [], paddle.float64, False)
C.prod(m, [1], False, False), C.logsumexp(m, [1], True, False), C.var(m, [1], False, True, 1.0)
C.std(m, [], True, False, 0.0), C.cumsum(m, 1, False, False, True), C.cumprod(m, 1, False, False)
C.argmax(m, 1, True, paddle.int64), C.argmin(m, None, False, paddle.int32)
*C.argsort(m, 1, True, False), *C.topk(m, 2, 1, False, True), *C.kthvalue(m, 2, 1, True)
*C.unique(i, True, True, True, [], paddle.int64), C.bincount(i, None, 6)
C.arange(i[0], i[0] + 5, i[0] * 0 + 2, paddle.int64, CPU)
C.eye(2, 3, paddle.float32, CPU) + m[0, 0]
C.linspace(m[0, 0], m[0, 1], i[0].astype("int32") + 2, paddle.float32, CPU), C.diag(m[0], 1, 0.5)
C.full([2, 6], 1.5, paddle.float32, CPU) + m[0], C.full_like(m, 2, paddle.int64, CPU)
C.fill(m, 3.0)
C.full_with_tensor(m[0, :1], paddle.shape(m), paddle.float32), C.tril(m, 1), C.triu(m, -1)
C.full_int_array([1, 2], paddle.int64, CPU) + i[0], C.empty_like(m, paddle.int32, CPU) * 0
C.full_batch_size_like(m, [1, 2], paddle.int32, 3, 0, 0, CPU), C.empty([2], paddle.int64, CPU) * 0
C.assign_value_(paddle.zeros([2]), [2], paddle.float32, [1.0, 2.5], CPU) + m[0, 0]
C.uniform([2, 6], paddle.float32, 3.0, 4.0, 0, CPU).floor() + m[0]
C.gaussian([6], 3.0, 0.0, 0, paddle.float32, CPU) + m, C.randint(2, 3, [6], paddle.int64, CPU) + k
*C.broadcast_tensors([m, m[:1]]), *C.meshgrid([m[0], m[:, 0]]), C.flip(m, [1]), C.stack([m, -m], 1)
*C.unbind(m, 1), *C.unstack(m, 1, 6), *C.split(m, [1, -1, 2], 1), *C.split_with_num(m, 3, 1)
C.concat([m, m], 1), C.expand(m[:, :1], [2, -1, 3]), C.expand_as(m[:1], m, []), C.flatten(x, 1, 2)
C.numel(m), C.shape(m), C.shape64(x), C.pad(m, [0, 1, 2, 0], 0.5), C.roll(m, [2], [1])
C.reshape(s, [0, -1]), C.reshape(s, [paddle.shape(s)[1], -1]), C.reshape(m * 2, paddle.shape(m))
C.squeeze(m[:, :1], [1]), C.unsqueeze(m, [0, 2]), C.tile(m, [2, 1]), C.transpose(s, [2, 0, 1])
C.crop(m, [1, 3], [0, 2]), C.embedding(k, W(4, 3), 1, False), C.gather(m, i, 1), C.nonzero(k > 1)
C.gather_nd(m.T, i[:, None]), C.index_sample(m, k), C.index_select(m, i, 1)
C.masked_select(m, k > 1)
C.gather_tree(k.T[:, :, None].tile([1, 1, 4]) * 3, k.T[:, :, None].tile([1, 1, 4])), C.one_hot(k, 5)
C.index_add(m.T, i, m.T[i], 0), C.index_put(m.T, [i], m.T[i], True), C.take_along_axis(m, k, 1)
C.put_along_axis(m, k, m * 2, 1, "add", True), C.repeat_interleave(m, 2, 1, -1)
C.repeat_interleave_with_tensor_index(s, i, 1, -1), C.sequence_mask(i, 5, paddle.int32)
C.scatter(m.T, i, m.T[i] * 2, False), C.scatter_nd_add(m.T, i[:, None], m.T[i])
C.slice(s, [1, 2], [1, -3], [2, 99], [1, 1], [1]), C.slice(m, [1], [i[0]], [5], [-1], [])
C.strided_slice(m, [1], [5], [0], [-2]), C.set_value(m, [1], [5], [2], [1], [], [], [1], [7.0])
C.set_value_with_tensor(m, m[:, 0] * 2, [3], [4], [1], [1], [1], [])
C.add_(m.clone(), m), C.set_value_(m.clone(), [0], [1], [1], [1], [1], [], [1], [2.0])
C.softmax(s, 1), C.log_softmax(m, -1), C.dropout(m, None, 0.3, True, "downgrade_in_infer", 0, False)
C.batch_norm(x, W(4), W(4).exp(), W(1, 4)[0], W(4), True, 0.9, 1e-5, "NCHW", True, False)[0]
C.layer_norm(s, W(8), W(1, 8)[0], 1e-5, 2), C.group_norm(x, W(4), W(4), 1e-5, 2, "NCHW")
C.instance_norm(x, W(4), W(4), 1e-5), C.affine_channel(x, W(4), W(4), "NCHW")
*C.norm(m, 1, 1e-3, False),
recurrent(s)
*C.cross_entropy_with_softmax(m, k[:, :1], False, True, True, -100, -1),
C.label_smooth(m, None, 0.1)
C.sigmoid_cross_entropy_with_logits(m, m.cos().abs(), None, False, -100)
C.sigmoid_cross_entropy_with_logits(m, m.cos().abs(), m.exp(), False, -100)
C.cross_entropy_with_softmax(m, m.cos().abs(), True, True, True, 3, -1)[1]
C.huber_loss(m, m * m, 0.5)
C.bce_loss(m.sigmoid(), m.cos().abs()), C.log_loss(m[:, :1].sigmoid(), m[:, 1:2].cos().abs(), 1e-4)
C.conv2d(x, W(3, 4, 3, 3), [2, 1], [1, 1], "EXPLICIT", [1, 2], 1, "NCHW")
C.depthwise_conv2d(x, W(4, 1, 3, 3), [1, 1], [0, 0], "SAME", 4, [1, 1], "NCHW")
C.conv3d(v, W(3, 2, 2, 2, 2), [1, 2, 1], [0, 1, 0], "EXPLICIT", 1, [1, 1, 1], "NCDHW")
C.conv2d_transpose(x, W(4, 3, 3, 3), [2, 2], [1, 1], [1, 0], [], "EXPLICIT", 1, [1, 1], "NCHW")
C.depthwise_conv2d_transpose(x, W(4, 1, 2, 2), [2, 2], [0, 0], [], [], "VALID", 4, [1, 1], "NCHW")
C.conv3d_transpose(v, W(2, 3, 2, 2, 2), [1] * 3, [0] * 3, [], [], "EXPLICIT", 1, [1] * 3, "NCDHW")
C.deformable_conv(x, x[:, :2], W(3, 4, 1, 1), x[:, 2:3], [1, 1], [0, 0], [1, 1], 1, 1, 1)
C.unfold(x, [2, 3], [2, 1], [1, 0, 2, 1], [1, 1])
C.pad3d(v, [1, 0, 0, 2, 1, 1], "reflect", 0, "NCDHW")
C.fold(m.reshape([-1, 1, 6]), [2, 3], [1, 1], [1, 1], [0] * 4, [1, 1])
C.pool2d(x, [3, 2], [2, 2], [1, 0], True, False, "NCHW", "avg", False, False, "EXPLICIT")
C.pool3d(v, [2] * 3, [2] * 3, [0] * 3, False, True, "NCDHW", "max", False, False, "EXPLICIT")
*C.max_pool3d_with_index(v, [2] * 3, [2] * 3, [0] * 3, False, False, False),
unpooled(x)
C.nearest_interp(x, None, None, None, "NCHW", -1, -1, -1, [2.0, 2.0], "nearest", False, 0)
C.bilinear_interp(x, None, [i[0] + 3, i[1] + 4], None, "NCHW", -1, -1, -1, [], "bilinear", False, 0)
C.bicubic_interp(x, None, None, None, "NCHW", -1, 5, 7, [], "bicubic", True, 0)
C.linear_interp(s, None, None, None, "NCHW", -1, -1, 5, [], "linear", False, 0)
C.trilinear_interp(v, None, None, None, "NCHW", 3, 4, 5, [], "trilinear", False, 0)
C.grid_sample(x, x[:, :2].transpose([0, 2, 3, 1]), "bilinear", "zeros", True)
C.affine_grid(m[:1].reshape([1, 2, 3]), [1, 1, 3, 4], False), C.temporal_shift(x, 1, 0.25, "NCHW")
C.channel_shuffle(x, 2, "NCHW"), C.pixel_shuffle(x, 2, "NCHW"), C.pixel_unshuffle(x, 2, "NCHW")
C.unpool3d(*C.max_pool3d_with_index(v, *CUBES, False, False, False), *CUBES, [8, 10, 10], "NCDHW")
C.interp_antialias(x, None, None, None, "NCHW", -1, 3, 4, [], "bilinear", False, 0)
*C.nll_loss(m, k[:, 0], W(6).abs(), 1, "mean"), *C.nll_loss(m, k[:, 0], None, -100, "none")
C.kldiv_loss(m, m.cos(), "batchmean", False), C.kldiv_loss(m, m.cos(), "none", True)
*C.accuracy(*m.topk(2), k[:, :1]), C.clip_by_norm(m, 0.5)
C.randperm(6, paddle.int64, CPU).sort() + k, C.bernoulli((m > 0).astype("float32"))
C.multinomial(C.one_hot(i, 4), 2, True), C.gumbel_softmax(C.one_hot(i, 4) * 99, 0.5, True, -1)
C.send_u_recv(s[0], i % 3, i // 2, "MEAN", [0]), C.send_u_recv(s[0], i % 3, i, "MAX", [6])
C.send_u_recv(s[0], i % 3, i, "SUM", [i.shape[0] + 2]), C.send_uv(m.T, m.T, i, 3 - i, "MUL")
C.send_ue_recv(W(4, 8), s[0], i, 3 - i, "ADD", "MIN", [0]), C.segment_pool(s[0], i.sort(), "MEAN")
C.as_real(C.complex(m, m * m)), C.as_complex(m.reshape([-1, 3, 2])).abs()
C.real(C.complex(m, -m)), C.imag(C.complex(m, -m)), C.frame(s, 4, 2, -1), C.frame(m[0], 3, 2, 0)
[C.as_real(C.fft_r2c(x, [2, 3], "ortho", True, half)) for half in (True, False)]
C.as_real(C.fft_c2c(C.complex(s, s * s), [1], "backward", False))
[C.fft_c2r(C.complex(s, s * s), [1, 2], "forward", False, size) for size in (0, 15)]
C.as_real(C.stft(x.flatten(1), W(16), 16, 4, True, True))
C.ones([6], paddle.int64, CPU) + k, C.zeros([6], paddle.float32, CPU) + m, C.reverse(m, [1])
C.ones_like(m, paddle.int32, CPU), C.zeros_like(k, paddle.float32, CPU), C.shuffle_channel(x, 2)
C.truncated_gaussian_random([6], 1.0, 2.0, 0, 2.0, 3.0, paddle.float32, CPU).floor() + m
C.trunc_divide(k - 2, k + 1), *C.edit_distance(k, 3 - k, k[:, 0] + 1, k[:, 1] + 2, True)
*C.reindex_graph(paddle.arange(2), k[0], each(k.T[:2], 3), None, None),
*C.graph_sample_neighbors(k[0], paddle.arange(7), i, k[0] + 9, None, 3, True, False),
C.nms(boxes(s[0]), 0.3), C.box_coder(boxes(m), None, boxes(s[0]), "encode_center_size", True, 0, [])
C.box_coder(boxes(m), m[:, :4], s[..., :4], "decode_center_size", False, 1, [])
*C.prior_box(x, v[:, 0], [2.0], [4.0], [2.0], [0.1] * 4, True, True, 0.0, 0.0, 0.5, False),
*C.yolo_box(x.tile([1, 4, 1, 1]), sizes(k), [3, 4, 5, 2], 3, 0.4, 8, True, 1.1, False, 0.5),
C.roi_align(x, boxes(m), each(m, 1), 2, 3, 0.5, -1, True)
C.roi_pool(x, boxes(m), each(m, 1), 2, 3, 0.5)
*C.multiclass_nms3(boxes(s), s.mT, None, 0.1, 4, 6, 0.3, False, 1.0, 0),
*C.matrix_nms(boxes(s), s.mT, 0.1, 4, 6, 0.2, True, 2.0, -1, False),
*C.generate_proposals(*proposals(x), 20, 5, 0.5, 1.0, 1.0, True),
flat(C.distribute_fpn_proposals(boxes(s).flatten(0, 1), each(s, s.shape[1]), 1, 3, 2, 6, False))
*L.multiclass_nms3(boxes(s), s.mT, None, *LIMITS), *L.matrix_nms(boxes(s), s.mT, *LIMITS)
L.nms(boxes(s[0]), "iou_threshold", 0.3), L.box_coder(boxes(m), None, boxes(s[0]))
L.roi_align(x, boxes(m), each(m, 1)), L.roi_pool(x, boxes(m), each(m, 1), "pooled_width", 2)[0]
*L.prior_box(x, x, "min_sizes", [2.0], "aspect_ratios", [2.0], "variances", [0.1] * 4),
*L.yolo_box(x.tile([1, 3, 1, 1]), sizes(k), "anchors", [3, 4, 5, 2]),
*L.generate_proposals_v2(*proposals(x), *PROPOSING),
flat(L.distribute_fpn_proposals(boxes(s).flatten(0, 1), each(s, s.shape[1]), 3, 3, *LEVELS))
V.nms(boxes(s[0])), V.nms(boxes(s[0]), 0.2, s[0, :, 5])
V.nms(boxes(s[0]), 0.1, s[0, :, 5], i, [0, 1, 2, 3], 2)
V.nms(boxes(s[0]), 0.1, s[0, :, 5], i % 2, [1, 7])
V.roi_align(x, boxes(m), each(m, 1), 2), V.roi_pool(x, boxes(m), each(m, 1), (2, 3), 0.5)
V.RoIAlign((1, 2), 0.5)(x, boxes(m), each(m, 1), False), V.RoIPool(2)(x, boxes(m), each(m, 1))
V.box_coder(boxes(m), [0.1, 0.2, 0.3, 0.4], boxes(s[0])), V.box_coder(boxes(m), m[:, :4], boxes(m))
*V.prior_box(x, x, 2.0), *V.prior_box(x, x, [2.0], [3.0], [2.0], flip=True, steps=[2.0, 1.0])
*V.yolo_box(x.tile([1, 4, 1, 1]), sizes(k), [3, 4, 5, 2], 2, 0.4, 8, iou_aware=True),
*V.matrix_nms(boxes(s), s.mT, 0.1, 0.2, 4, 6, return_index=True),
*V.generate_proposals(*proposals(x), post_nms_top_n=4, return_rois_num=True),
flat(V.distribute_fpn_proposals(boxes(s).flatten(0, 1), 1, 3, 2, 6, True, each(s, s.shape[1])))
""".strip().splitlines()

# No export has these.
EAGER_CASES = """
C.view_dtype(k * 1, paddle.int32)
stepped(C.sgd_, m, RATE, m.cos(), None, False)
C.tensor_unfold(m, 1, 3, 2)
stepped(C.momentum_, m, m.cos(), m.sin(), RATE, None, 0.8, True, "l2_decay", 0.3, False, 1.0)
stepped(C.momentum_, m, m.cos(), m.sin(), RATE, None, 0.8, False, "", 0.0, False, 1.0)
stepped(C.adagrad_, m, m.cos(), m * m, RATE, None, 0.1, False)
stepped(C.rmsprop_, m, m * m + 2, m.cos(), m.sin(), RATE, m / 9, None, 0.1, 0.8, 0.5, True, False)
stepped(C.rmsprop_, m, m * m + 2, m.cos(), m.sin(), RATE, m / 9, None, 0.1, 0.8, 0.5, False, False)
stepped(C.adam_, *moments(m), None, None, 0.8, 0.9, 0.1, False, 1000, False, False, True)
stepped(C.adam_, *moments(m), None, None, 0.8, 0.9, 0.1, False, 1000, False, True, False)
stepped(C.adam_, *moments(m), None, m[0, :1] < 9, 0.8, 0.9, 0.1, False, 1000, False, False, False)
stepped(C.adamw_, *moments(m), None, None, 0.8, 0.9, 0.1, 1.0, 0.3, True, False, 9, *[False] * 3)
""".strip().splitlines()


def weights(*shape):
    values = np.random.default_rng(shape).normal(size=shape).astype("float32")
    return paddle.Tensor(values)


def recurrent(s):
    first = s[:, 0, :3].unsqueeze(0)
    cell = [weights(12, 8), weights(12, 3), weights(12), weights(1, 12)[0]]
    settings = 0.0, False, 8, 3, 1, "LSTM", 0, True
    state = paddle.zeros([0], "uint8")
    out, _, last = paddle._C_ops.rnn(
        s.swapaxes(0, 1), [first, -first], cell, None, state, *settings
    )
    return out, *last


def unpooled(x):
    windows = [2, 2], [2, 2], [0, 0]
    maxima, places = paddle._C_ops.max_pool2d_with_index(x, *windows, False, False, False)
    return paddle._C_ops.unpool(maxima, places, *windows, [10, 10], "NCHW")


def boxes(x):
    corner = x[..., :2].abs() * 2
    return paddle.concat([corner, corner + x[..., 2:4].abs() * 6 + 2], -1)


def sizes(k):
    return k[:, :2].astype("int32") + 50


def each(x, count):
    """Returns the same number of boxes for each image."""
    return paddle.full([x.shape[0]], count, "int32")


def proposals(x):
    anchors = boxes(x[0].transpose([1, 2, 0]))[:, :, None] * 3
    return x[:, :1], x / 4, x[:, 0, 0, :2].abs() + 20, anchors, paddle.ones_like(anchors)


def flat(results):
    return [x for result in results for x in (result if isinstance(result, list) else [result])]


def moments(m):
    powers = paddle.to_tensor([0.64]), paddle.to_tensor([0.81])
    return m, m.cos(), NAMES["RATE"], m.sin(), m * m, m.abs(), *powers


def stepped(op, *arguments):
    """Returns the tensors among the arguments, after the step."""
    op(*arguments)
    return [x for x in arguments if isinstance(x, paddle.Tensor)]


def gram(m):
    """A positive definite matrix."""
    return m.T @ m + paddle.eye(6) * 5


NAMES = {
    "CUBES": ([2] * 3, [2] * 3, [0] * 3),
    "LEVELS": ("min_level", 1, "max_level", 3, "refer_level", 2, "refer_scale", 6),
    "LIMITS": ("score_threshold", 0.1, "nms_top_k", 4, "keep_top_k", 6),
    "PROPOSING": (
        *("pre_nms_topN", 20, "post_nms_topN", 5),
        *("nms_thresh", 0.5, "min_size", 1.0, "eta", 1.0),
    ),
    "RATE": paddle.to_tensor([0.5]),
    "L": paddle._legacy_C_ops,
    "V": paddle.vision.ops,
    **{f.__name__: f for f in (boxes, each, flat, gram, moments, proposals, sizes, stepped)},
    "C": paddle._C_ops,
    "CPU": paddle.CPUPlace(),
    "W": weights,
    "paddle": paddle,
    "recurrent": recurrent,
    "unpooled": unpooled,
}


def case(label):
    """Returns the function of a case, and the names of its inputs."""
    used = {node.id for node in ast.walk(ast.parse(label)) if isinstance(node, ast.Name)}
    names = [name for name in INPUTS if name in used]
    return eval(f"lambda {', '.join(names)}: ({label})", dict(NAMES)), names
