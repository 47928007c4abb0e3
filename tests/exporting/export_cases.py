"""Single ops to export. A case is an expression over the inputs in `export_models.INPUTS`."""

import ast

import numpy as np

import umiak as paddle
from tests.exporting.export_models import INPUTS, MODELS, make
from tests.exporting.python_flow_cases import FLOWS
from umiak import nn, static
from umiak.nn import functional as F

ELEMENTWISE = """
[f(m) for f in (abs, paddle.sign, paddle.square, paddle.exp, paddle.expm1, paddle.erf, paddle.neg)]
[f(m.abs()) for f in (paddle.sqrt, paddle.rsqrt, paddle.reciprocal, paddle.log, paddle.log1p)]
m.abs().log2(), m.abs().log10(), m.sin(), m.cos(), m.tan(), m.atan(), m.sinh(), m.cosh(), m.tanh()
m.tanh().asin(), m.tanh().acos(), m.asinh(), (m.abs() + 1).acosh(), (m.tanh() / 2).atanh()
(m.tanh() / 2).erfinv(), m.abs().lgamma(), m.abs().digamma(), m.floor().heaviside(m[:1])
(m.abs() + 1).polygamma(1), (k + 1).polygamma(2)
*m.frexp(), m.ldexp(k), (k * 18 + 12).gcd(k[:1] * 15), s.reduce_as(s[0]), *m.kthvalue(2)
m.copysign(-m.cos()), m.signbit(), m.abs().gammainc(m.exp()), *k.mode()
m.hypot(m[:1]), m.logaddexp(m[:1]), m.sinc(), m.sigmoid().logit(0.3), m.log().nan_to_num()
s.unfold(1, 2, 2), (1 / k).bucketize(paddle.arange(3.0)), (-1 / k).isin(-1 / k[0]), k.msort()
s.median(1), s.quantile([0.2, 0.7], 1), m.log().nanmedian(), m.log().nanmean()
m.histogram(4), *k.unique_consecutive(True, True), s.diff(2, 1), s.renorm(2, 1, 1.0)
*s.tensor_split(2, 1), s.narrow(1, -2, 2), s.unflatten(2, [2, -1]), s.rot90(), m.take(k * 7, "wrap")
m.masked_scatter(k > 1, -m), paddle.block_diag([m, m]), i.combinations(), (m * 1).fill_diagonal_(2)
m.floor(), m.ceil(), m.trunc(), m.round(), (k / 2).round(), paddle.frac(m), m.round(1)
m.log().isnan(), (1 / m.floor()).isinf(), m.log().isfinite(), k.isnan()
k.exp(), k.sqrt(), -k, abs(k - 2), paddle.sign(j - 2), k.square(), F.relu(k - 2), ~k, ~(m > 0)
m + 1, 2 - m, m * 0.1, 3 / m, m // 0.3, m % 0.7, -m % 0.7, m**3, 2**m, m.abs() ** m
d + 0.1, d * 0.3, d / 7, d.abs() ** 0.3, d.clip(-0.1, 0.3), F.leaky_relu(d, 0.1), d + m
k + j, k * m, k / 3, (k - 2) // 3, (k - 2) % 3, k**2, j + 2**40, k + (2**60 + 1), j * 1.5
(m > 0) + (m > 1), (m > 0) * m, (m > 0) == (k > 1), k.astype("uint8") + 254, k.astype("int8") > 1
m == m.round(), m != 0, m < d, m <= 0.5, k > 1.5, k >= j, 1 < k
paddle.logical_and(m > 0, k > 1), paddle.logical_or(m, k), paddle.logical_xor(k, j)
k & 1, k | j, k ^ 3, (m > 0) & (k > 1), k << 2, (k - 2) >> 1
paddle.maximum(m, m[:1]), paddle.minimum(k, k[:, :1]), paddle.fmax(m, m.log()), paddle.fmin(m, -m)
paddle.atan2(m, m[:, :1]), paddle.lerp(m, m * m, 0.3), paddle.isclose(m, m + 1e-3 * k)
paddle.where(m > 0, m, 0.0), paddle.where(m[:, :1] > 0, 1, k), paddle.where(m[:1] > 0, m, m[0])
paddle.where(k > 1, m > 0, k > 2), m.masked_fill(k > 1, float("-inf"))
paddle.where(k > 1, 1.0, 2.0)
paddle.where(s[:, :, :1] > 0, s[:1, :1], s[:, :1])
m, m, m + 1, m + 1
m.clip(-0.5, 0.5), m.clip(min=0), k.clip(1, 2), k.clip(max=1), m.clip(m.mean(), m.max() - 1)
paddle.scale(m, 2, 1), paddle.add_n([m, m, m]), m.astype("int32"), m.astype("bool"), m.detach()
F.relu(m), F.relu6(m * 5), F.sigmoid(m), F.log_sigmoid(m), F.silu(m), F.mish(m), F.softsign(m)
F.gelu(m), F.gelu(m, True), F.leaky_relu(m, 0.2), F.elu(m, 0.5), F.celu(m, 2), F.selu(m), F.glu(m)
F.hardtanh(m, -0.3, 0.6), F.hardsigmoid(m * 3), F.hardswish(m * 3), F.softplus(m, 2, 1)
F.hardshrink(m), F.softshrink(m, 0.3), F.tanhshrink(m), F.thresholded_relu(m, 0.2, -1)
F.prelu(x, W(4)), F.prelu(x, W(1)), F.prelu(s, W(8), "NLC"), F.prelu(m, W(6))
F.softmax(x, 1), F.softmax(s), F.log_softmax(s, 1), F.dropout(m, 0.3, training=False)
F.dropout(m, 0.3, training=False, mode="downscale_in_infer")
s @ W(8, 3), s @ W(8), paddle.matmul(s, s, transpose_y=True), paddle.matmul(m, m, True), m[0] @ m.T
paddle.bmm(s, s.mT), paddle.dot(m, m), paddle.outer(m[0], m[:, 0]), F.linear(s, W(8, 2), W(2))
paddle.einsum("ntc,nuc->ntu", s, s), paddle.einsum("...c,cd", s, W(8, 2)), paddle.einsum("ij->j", m)
paddle.einsum("Nt,Nu,tu", m, m, W(6, 6)), paddle.einsum("...i,...i->...", s, s[0])
paddle.inverse(m.T @ m + paddle.eye(6) * 5)
paddle.linalg.pinv(s), paddle.linalg.matrix_exp(-m.T @ m), *s.qr(), paddle.kron(m, m[:2])
paddle.linalg.det(s @ s.mT / 8), (s @ s.mT).slogdet(), (m.T @ m + paddle.eye(6)).cholesky(True)
paddle.linalg.matrix_norm(s, "nuc"), paddle.cross(m[:, :3], m[:, 3:], 1), *s.lu()
paddle.linalg.eigvalsh(m.T @ m), paddle.linalg.matrix_rank(s), paddle.linalg.qr(s, "r")
paddle.linalg.lstsq(s[0].T, s[0].T.sin())[0], paddle.linalg.cov(m, False, False), paddle.pdist(m.T)
paddle.signal.istft(paddle.complex(s, s).mT, 14, 3), paddle.vander(m[:, 0]), paddle.inner(s, s[0])
"""

REDUCTIONS = """
x.sum(), x.sum([1, 3]), x.sum(-1, keepdim=True), j.sum(1), (m > 0).sum(0), m.sum().sum()
x.mean(), x.mean([2, 3], keepdim=True), m.prod(1), m.prod(), k.prod(0), m.sum(1, "float64")
x.max(), x.max(1), x.min([0, 2], keepdim=True), k.max(1), paddle.amax(m, 0), paddle.count_nonzero(k)
(m > 0).all(), (m > -1).all(1), (m > 1).any(0, keepdim=True), k.any()
x.argmax(), x.argmax(1), x.argmin(-1, keepdim=True)
k.argmax(1, dtype="int32"), m.argmin(keepdim=True)
x.logsumexp(), x.logsumexp([1, 2], keepdim=True), s.var(), s.var(1), s.std(-1, unbiased=False)
k.mean(), j.mean(1), F.normalize(s, 1), F.normalize(s, 3, -1, 2.0), F.l1_loss(m, m * m)
m.cumsum(), s.cumsum(1), j.cumsum(-1), (m > 0).cumsum(1), s.cumprod(1)
paddle.linalg.norm(m), paddle.linalg.norm(s, 1, 1), paddle.linalg.vector_norm(x, 3, [1, 3], True)
F.normalize(s, axis=-1), F.cosine_similarity(m, m * m), paddle.dist(m, m[:1]), F.mse_loss(m, m * m)
paddle.sort(s, 1), paddle.argsort(k), paddle.argsort(k, descending=True), paddle.sort(m, 0, True)
*paddle.topk(m, 3), *paddle.topk(s, 2, 1, largest=False), paddle.topk(k, 4)[0]
*paddle.topk(s, s.shape[1] - 1, 1), *paddle.topk(m, m.shape[0])
paddle.unique(k, True, True, True)
paddle.unique(k[:, :2], True, True, True, axis=0)
"""

SHAPES = """
x.reshape([0, -1]), x.reshape([x.shape[0], -1]), x.reshape([-1, x.shape[2] * x.shape[3]])
s.reshape([*s.shape[:2], 2, s.shape[2] // 2]), s.reshape(s.shape[0], -1), s.view([-1, s.shape[1]])
s.flatten().reshape(s.shape), s.flatten().reshape(paddle.shape(s)), s.reshape([s.size])
W(840).reshape([m.shape[0], -1]), m.sum().reshape([1, 1]), m[0, :1].reshape([])
x.flatten(), x.flatten(1), x.flatten(1, 2), m.sum().flatten(), x.unsqueeze([0, -1]), m.max()[None]
x[:, 1:2].squeeze(1), x.squeeze(1), m[:1].squeeze(0), x.mean([2, 3], True).squeeze([-1, -2])
x.transpose([0, 2, 3, 1]), m.T, paddle.moveaxis(x, 0, 2), x.flip([1, -1]), x.clone()
m.roll(2), x.roll([1, -3], [2, 3]), s.roll(s.shape[1] // 2, 1)
W(1, 1, 3).expand([m.shape[0], -1, -1]), m[:, :1].expand([2, -1, 3]), W(6).expand_as(m)
W(5, 8).expand([m.shape[0], 5, 8]), s[:, :1].expand(s.shape)
paddle.broadcast_tensors([m[:1], m])[0]
m.tile([2, 1, 2]), W(1, 3).tile([m.shape[0], 1]), m.repeat_interleave(2, 1), m.repeat_interleave(2)
s.repeat_interleave(i, 1), m.repeat_interleave(m.shape[0], 1)
paddle.concat([m, m * 2], -1), paddle.concat([k, k])
paddle.stack([m, -m], 1), paddle.stack([m.sum()])
*x.split(2, 1), *s.split([1, -1, 2], 2), *x.chunk(2, 2)
*x.unbind(1), *s.split([s.shape[1] - 1, 1], 1)
paddle.meshgrid(paddle.arange(x.shape[2]), paddle.arange(x.shape[3]))
paddle.shape(x), paddle.numel(x), paddle.to_tensor(x.shape), s / s.shape[1], s * s.shape[1] ** -0.5
paddle.to_tensor([m.shape[0], 0.5]), paddle.to_tensor([m.shape[0] / 2, 1])
paddle.zeros([m.shape[0], 3]), paddle.ones(s.shape[:2], "bool"), paddle.full(m.shape, 7, "int64")
paddle.full([2], m.shape[0]), paddle.full_like(m, m.shape[0])
paddle.ones_like(k), m + paddle.ones([6])
paddle.zeros_like(m, "int32"), paddle.full_like(d, 0.1), m + paddle.full([1], float("nan"))
paddle.arange(s.shape[1]), paddle.arange(1, s.shape[1], 2, "float32")
paddle.arange(s.shape[1], 0, -1)
paddle.arange(0, s.shape[1], 0.5), paddle.arange(s.shape[0], s.shape[0] + 3), k + paddle.arange(6)
paddle.linspace(0, 1, s.shape[1]), m * paddle.linspace(-1, 1, 6), paddle.eye(m.shape[0], 3)
x.tril(), x.triu(1), paddle.ones(s.shape[:2], "bool").tril()
x.triu(x.shape[0]), m.diag(), m[0].diag(1), m[0].diag(-1, 0.1)
m + paddle.to_tensor([1.0, 2, 3, 4, 5, 6]), m * np.arange(6, dtype="float32"), m, W(3), W(1)
paddle.rand(m.shape) >= 0, paddle.randn([m.shape[0], 2]).isfinite()
F.pad(x, [1, 2, 0, 3], value=1.5), F.pad(m, [0, 1, 2, 0])
F.pad(x, [-1, 2, 1, -2]), F.pad(k, [1, 1, 1, 1])
[F.pad(x, [1, 2, 3, 0], mode) for mode in ("reflect", "replicate", "circular")]
F.pad(x, [0, (4 - x.shape[3] % 4) % 4, 0, 7 - x.shape[2]])
F.pad(s, [2, 1], "reflect", data_format="NLC")
"""

INDEXING = """
x[0], x[-1], x[:, 1], x[..., -2], x[0, 1, 2, 3], x[:, None, ..., None], x[...]
x[:, 1:3], x[..., 2:], x[..., :-1], x[:, :, -4:100], x[:, 3:1], x[..., 100:], x[..., -100:2]
x[..., ::2], x[..., 1::3], x[..., ::-1], x[..., 4:0:-2], x[:, :, -2::-3], x[..., 100:-100:-1]
W(1, 20, 8)[:, : s.shape[1]], s[:, s.shape[1] - 1], s[:, s.shape[1] // 2 :], s[:, -s.shape[0]]
s[:, s.shape[1] - 2 :: -1], paddle.slice(x, [1, 2], [1, 0], [3, x.shape[2] - 1]), x[:, i[0]]
x[:, i], x[:, i - 4], x[:, i, i], x[:, i, :, i]
x[0, i], x[:, [0, 2]], x[:, k], x[..., i[:, None], i]
m[m > 0], s[s[..., 0] > 0], x[:, W(4) > 0]
m[m > 100], m[k[:, 0] >= 0, 1:], m.masked_select(m[:1] > 0)
paddle.gather(x, i, 1), paddle.gather(m, j[0], 1), paddle.index_select(s, i, 2), paddle.nonzero(k)
paddle.gather_nd(x[0], k[:, :2]), paddle.gather_nd(x[0], k.reshape([-1, 2, 3]) - 2)
paddle.take_along_axis(m, k, 1), paddle.take_along_axis(m, k[:1] - 3, 1)
paddle.take_along_axis(m[:1], j, 1)
paddle.take_along_axis(x, k[:, None, None, :2], 3)
paddle.take_along_axis(s, k[:1, :2, None], 2, False)
F.embedding(k, W(4, 3)), F.embedding(j, W(4, 3), padding_idx=-1)
F.embedding(i, W(4, 3), padding_idx=1)
F.embedding(i, s[0].T * 2, max_norm=1.5)
F.one_hot(k, 4), F.one_hot(i, i.shape[0] + 4)
put(x, np.s_[:, 1], 0.5), put(x, np.s_[..., ::2], x[..., :1]), put(m, np.s_[-1, 2:4], W(1, 2))
put(m, m > 0, 0), put(s, s[..., 0] > 0, W(8)), put(m, m > 100, m[m > 100]), put(m, ..., k)
put(x, np.s_[:, i], 1), put(x, np.s_[0, i, i], W(1)), put(s, np.s_[:, : s.shape[1] - 1], s[:, 1:])
put(k, np.s_[:, 0], 7), put(m > 0, np.s_[:, 1], True), put(paddle.zeros(m.shape), 0, m[-1])
(m * 1).add_(m), (m * 1).clip_(0, 1), (m * 1).zero_()
(m * 1).unsqueeze_(0), paddle.assign(m, m * 2)
paddle.scatter(W(4, 8), i, s[0]), paddle.scatter(W(4, 8), i, s[0], overwrite=False)
paddle.scatter_nd_add(W(4, 8), i[:, None] - 4, s[0])
paddle.scatter_nd_add(W(4, 4), k[:, :2], m[:, 0])
paddle.scatter_nd(i[:, None], s[0], [4, 8])
paddle.scatter_nd(i[:, None], s[0], [i.shape[0] + 4, 8])
paddle.index_add(W(8, 4), i, 1, s[0].T), paddle.index_fill(x, i, 1, 2.0)
paddle.index_put(x[0], (i, i), W(1)), paddle.index_put(x[0], (i,), x[0, :1], accumulate=True)
[paddle.put_along_axis(m, k, m, 1, how) for how in ("add", "mul", "amax", "amin")]
paddle.put_along_axis(m, k[:, :1], 9.0, 1)
paddle.put_along_axis(m, k[:1, :2], m, 1, "add", False, False)
"""

NETWORKS = """
F.conv2d(x, W(3, 4, 3, 3), W(3), 2, 1), F.conv2d(x, W(4, 2, 2, 3), None, 1, [1, 0, 2, 1], 2, 2)
F.conv2d(x, W(8, 1, 3, 3), groups=4), F.conv2d(x, W(3, 4, 2, 3), stride=2, padding="SAME")
F.conv2d(last(x), W(3, 4, 3, 3), W(3), data_format="NHWC")
F.conv1d(s.mT, W(3, 8, 3), W(3), 2, 1)
F.conv1d(s, W(8, 1, 2), padding=[0, 1], groups=8, data_format="NLC")
F.conv3d(v, W(3, 2, 2, 3, 3), W(3), [1, 2, 1], 1)
F.conv2d_transpose(x, W(4, 3, 3, 3), W(3), 2, 1, 1), F.conv2d_transpose(x, W(4, 1, 2, 2), groups=4)
F.conv2d_transpose(x, W(4, 3, 3, 3), stride=2, output_size=[x.shape[2] * 2 + 2, x.shape[3] * 2 + 1])
F.conv1d_transpose(s.mT, W(8, 2, 3), W(2), 2, 1, 1)
F.conv3d_transpose(v, W(2, 3, 2, 2, 2), stride=2)
F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 3, 2, ceil_mode=True), F.max_pool2d(x, 3, 2, "SAME")
*F.max_pool2d(x, 2, return_mask=True), *F.adaptive_max_pool2d(x, 3, True)
F.max_pool1d(s, 2, return_mask=True)
F.avg_pool2d(x, 3, 2, 1), F.avg_pool2d(x, 3, 2, 1, exclusive=False)
F.avg_pool2d(x, 2, divisor_override=3), F.avg_pool2d(x, 3, 2, 1, True, divisor_override=3)
F.avg_pool2d(x, 3, 2, "SAME", divisor_override=2), F.avg_pool3d(v, 2, 1, 1, divisor_override=5)
F.avg_pool2d(last(x), 3, 2, [1, 0], True, False, 4, "NHWC")
F.avg_pool2d(last(x), 2, data_format="NHWC"), F.avg_pool1d(s, 3, 2, 1), F.avg_pool2d(x, x.shape[2:])
F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, [3, None]), F.adaptive_avg_pool1d(s.mT, 2)
F.max_pool3d(v, 2), F.avg_pool3d(v, 3, 2, 1)
F.adaptive_avg_pool3d(v, 2), F.adaptive_max_pool1d(s, 3)
[F.interpolate(x, scale_factor=2, mode=mode) for mode in ("nearest", "bilinear", "bicubic", "area")]
[F.interpolate(x, scale_factor=[0.7, 1.3], mode=mode) for mode in ("nearest", "bilinear", "area")]
[F.interpolate(x, [5, 13], mode=mode, align_corners=True) for mode in ("bilinear", "bicubic")]
F.interpolate(x, [5, 13], mode="bilinear", align_mode=1)
F.interpolate(x, scale_factor=paddle.to_tensor([0.5, 2.0]), mode="bilinear")
F.interpolate(x, scale_factor=x.shape[0] / 2)
F.interpolate(last(x), 7, data_format="NHWC")
F.interpolate(x[..., ::2], x.shape[2:], mode="bilinear"), F.interpolate(x, [x.shape[2] // 2, 5])
F.interpolate(x[..., ::2], paddle.shape(x)[2:]), F.interpolate(x, [x.shape[2] * 1.5, x.shape[3]])
F.interpolate(x, scale_factor=1.3, mode="bilinear", recompute_scale_factor=True)
F.interpolate(s, [5], mode="linear"), F.interpolate(s, scale_factor=2)
F.interpolate(s, [s.shape[1]], mode="linear")
F.interpolate(v, scale_factor=2, mode="trilinear"), F.interpolate(v, [2, 3, 4])
F.pixel_shuffle(x, 2), F.pixel_unshuffle(x, 2)
F.channel_shuffle(x, 2), F.pixel_shuffle(last(x), 2, "NHWC")
F.grid_sample(x, last(x[:, :2])), F.grid_sample(x, last(x[:, :2]), "bilinear", "border", False)
F.affine_grid(m.reshape([-1, 2, 3]), [m.shape[0], 1, 4, 5]), F.unfold(x, [2, 3], 2, [1, 0, 2, 1])
F.layer_norm(s, 8, W(8), W(8)), F.layer_norm(s, [8])
F.layer_norm(s, 8, bias=W(8)), F.layer_norm(x, x.shape[1:])
F.group_norm(x, 2, weight=W(4), bias=W(4)), F.group_norm(s, 4, data_format="NLC")
F.group_norm(m, 2)
F.instance_norm(x, weight=W(4), bias=W(4)), F.instance_norm(s.mT)
F.batch_norm(x, W(4), W(4).abs(), W(4), -W(4)), F.batch_norm(m, W(6), W(6).abs(), W(6), W(6))
F.batch_norm(s, W(8), W(8).abs(), None, None, data_format="NLC")
F.batch_norm(v, W(2), W(2).abs(), W(2), W(2))
F.scaled_dot_product_attention(last(x), last(x), last(x) * 2, is_causal=True)
F.scaled_dot_product_attention(x, x[:, :, :2], x[:, :, :2], W(4, 4) > -1, training=False)
F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2)
F.max_unpool1d(*F.max_pool1d(s, 2, return_mask=True), 2)
F.max_unpool2d(*F.max_pool2d(x, 3, 2, 1, True), 3, 2, 1, output_size=[10, 10])
F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2, output_size=x.shape[2:])
F.max_unpool1d(*F.max_pool1d(s.mT, 2, return_mask=True), 2, output_size=s.mT.shape)
F.max_unpool3d(*F.max_pool3d(v, 2, return_mask=True), 2)
F.fold(F.unfold(x[..., :5, :6], [2, 3], 2, [1, 0, 2, 1]), [5, 6], [2, 3], 2, [1, 0, 2, 1])
V.deform_conv2d(x, x.tile([1, 9, 1, 1]), W(6, 2, 3, 3), W(6), 1, 1, 1, 2, 2)
V.deform_conv2d(x, x[:, :2, ::2, ::2], W(3, 4, 1, 1), stride=2, mask=x[:, :1, ::2, ::2])
[paddle.cdist(s, s[:1, :2] + 1, p) for p in (0, 1, 2, 3, float("inf"))]
[F.interpolate(x, [3, 13], mode=mode, antialias=True) for mode in ("bilinear", "bicubic")]
F.interpolate(x, scale_factor=0.6, mode="bilinear", antialias=True)
F.interpolate(last(x), [x.shape[2] // 2, 4], None, "bicubic", True, 0, "NHWC", antialias=True)
paddle.bincount(i), paddle.bincount(i, s[0, :, 0], 6), paddle.equal_all(k, k + 0)
LAYERS["rnn"](s)
LAYERS["gru"](s, s[:1, :, :3])
LAYERS["lstm"](s)[0], *LAYERS["lstm"](s, (m[None, :, :3].tile([2, 1, 1]),) * 2)[1]
LAYERS["cell"](s)[0]
LAYERS["attention"](s, attn_mask=paddle.ones([s.shape[1], s.shape[1]], "bool").tril())
"""

GRAPHS = """
[G.send_u_recv(s[0], i % 3, (i * i + 1) % 3, how) for how in ("sum", "mean", "max", "min")]
G.send_u_recv(m, k[:, 0] * 0, k[:, 1], "max", 6), G.send_u_recv(k, j[:, 0] * 0, k[:, 1], "mean", 4)
G.send_u_recv(s[0], i % 3, i, out_size=s.shape[1] + 2)
G.send_u_recv(m[0], i, i // 2, "min", i[0] * 0)
[G.send_ue_recv(W(4, 8), s[0], i, 3 - i, op, "max") for op in ("add", "sub", "mul", "div")]
G.send_ue_recv(W(4, 8), s[0, :, 0], i, i // 2, "mul", "mean", i.shape[0])
G.send_ue_recv(W(4, 1, 8), s[0, :, :2, None], i, i), G.send_ue_recv(W(4), s[0, :, 0], i, i, "sub")
G.send_u_recv(W(4, 8), i[i > 9], i[i > 9]), G.send_ue_recv(W(4, 8), s[0][i > 9], i[i > 9], i[i > 9])
[G.send_uv(W(4, 8), W(4, 1), i, 3 - i, op) for op in ("add", "sub", "mul", "div")]
[pool(s[0], i) for pool in (G.segment_sum, G.segment_mean, G.segment_max, G.segment_min)]
G.sample_neighbors(k[0], paddle.arange(7), i, 1, k[0] + 9, True)
G.sample_neighbors(k[0], paddle.arange(7), i)
G.reindex_graph(paddle.arange(2), k[0], paddle.full([2], 3, "int32"))
G.segment_mean(k, j[:, 0]), G.segment_sum(m[:, 0], k[:, 0]), G.segment_sum(s[0][i > 9], i[i > 9])
"""

LOSSES = """
[F.cross_entropy(m, k[:, 0], reduction=how) for how in ("mean", "sum", "none")]
F.cross_entropy(s.mT, s[..., 0].argsort(1) % 4, W(8).abs(), 1, axis=1)
F.cross_entropy(m[0], k[0, 0])
F.cross_entropy(m, j[:, :1], W(6).abs(), 2, "none"), F.cross_entropy(m, k[:, 0] * 0, ignore_index=0)
[F.cross_entropy(m, k[:, 0], w, 3, label_smoothing=0.2) for w in (None, W(6).abs())]
F.cross_entropy(m, k[:, 0], reduction="none", label_smoothing=0.2)
[F.cross_entropy(m, F.softmax(-m), w, soft_label=True) for w in (None, W(6).abs())]
F.cross_entropy(x, F.softmax(x * x, 1), None, -100, "none", True, 1, label_smoothing=0.1)
F.cross_entropy(F.softmax(m) * (k > 0), k[:, 0], reduction="none", use_softmax=False)
F.softmax_with_cross_entropy(m, k[:, :1], return_softmax=True)
F.nll_loss(m, k[:, 0]), F.nll_loss(x, x.argmax(1), W(4).abs(), 2)
F.nll_loss(x, x.argmin(1), reduction="none")
F.ctc_loss(s.transpose([1, 0, 2]), k, lengths * 0 + 3, j[:, 0] % 2 + 1, 7, "none")
F.binary_cross_entropy(m.sigmoid(), m.cos().abs(), W(6)), F.log_loss(m.sigmoid(), m.cos().abs())
F.binary_cross_entropy_with_logits(m * 40, m.cos().abs(), W(6), "none", W(6).abs())
[F.kl_div(m, F.relu(m.cos()), how) for how in ("mean", "batchmean", "none")]
F.kl_div(m, m.sin(), "sum", True), F.smooth_l1_loss(m, m * m, delta=0.5), F.label_smooth(m)
F.label_smooth(m, W(6), 0.3), F.margin_ranking_loss(m, m * m, m.sign(), 0.2)
F.sigmoid_focal_loss(m, (k > 1).astype("float32"), W(1)), F.square_error_cost(m, m * m)
"""

SPECTRA = """
[f(s, axis=1) for f in (fft.fft, fft.ifft, fft.rfft, fft.ihfft)]
[f(Z(s), norm="ortho") for f in (fft.fft, fft.ifft, fft.irfft, fft.hfft)]
[f(x, [7, 9], norm="forward") for f in (fft.fft2, fft.rfft2, fft.ihfft2)]
fft.irfftn(Z(x), [7, 9], [3, 2]), fft.hfft2(Z(x)), fft.rfftn(d), fft.fft(k), fft.irfft(m, 15)
fft.irfft2(fft.rfft2(x) * Z(W(4, 1, 1)), [8, 6]), fft.fftshift(x), fft.ifftshift(Z(s), 1)
Z(m).real(), Z(m).imag(), Z(m).conj(), Z(m).abs(), Z(m).angle(), paddle.complex(m, m[:1])
paddle.as_real(Z(m)), paddle.as_complex(m.reshape([-1, 3, 2])), m.astype("complex64")
Z(m) + 1, 2j * Z(m), Z(m) / Z(m + 3), m - Z(m), -Z(m), Z(m) @ Z(m).T, Z(m).sum(1), Z(m).mean()
Z(m).exp(), Z(m).log(), Z(m).sqrt(), Z(m).square(), Z(m).sin(), Z(m).cos(), Z(m).tanh()
Z(x)[:, 1, ::2, ::-1], Z(x)[:, i], Z(x).flatten(1), Z(x).transpose([0, 2, 3, 1])
Z(m)[None].squeeze(0)
paddle.concat([Z(m), Z(-m)]), *Z(m).split(2, 1), *Z(m).unbind(1), Z(m).expand([2, -1, -1])
paddle.zeros_like(Z(m)), paddle.full(m.shape, 1 + 2j, "complex64"), Z(m).reshape([-1, 3])
paddle.signal.frame(x.flatten(1), 8, 3), paddle.signal.frame(s[0], 2, 1, axis=0)
paddle.signal.stft(x.flatten(1), 16, 5, 12, W(12)).abs()
paddle.signal.stft(x.flatten(), 8, center=False, normalized=True, onesided=False)
"""

RANDOM = """
paddle.randint(3, 9, m.shape).clip(2, 3), paddle.randint_like(m, 2, 3)
paddle.randperm(6).sort() + k
paddle.randperm(m.shape[0], "int32").sort(), paddle.bernoulli((m > 0).astype("float32"))
paddle.multinomial(F.one_hot(i, 4)), paddle.multinomial(F.one_hot(i, 4), i.shape[0], True)
F.gumbel_softmax(F.one_hot(i, 4) * 99, 0.5, True), F.gumbel_softmax(m, axis=0).sum(0)
"""

FLOW = """
cond(m.sum() > 0, lambda: m * W(6), lambda: m[:1] - 1), cond(m.sum() < 0, lambda: m, lambda: -m)
cond(m.shape[0] > 1, lambda: cond(m.shape[0] > 2, lambda: k, lambda: k + 1), lambda: k * 2)
written_in_branch(m)
while_loop(lambda n, y: n < m.shape[0], lambda n, y: [n + 1, y + m[n]], [k[0, 0] * 0, W(6)])
while_loop(lambda y: y.sum() < -1e9, lambda y: [y + 1], [m])
grown(m)
"""

# Not ops' results but layers', with weights that a seed fixes.
paddle.seed(0)
LAYERS = {
    "rnn": nn.SimpleRNN(8, 3, activation="relu"),
    "gru": nn.GRU(8, 3, time_major=True),
    "lstm": nn.LSTM(8, 3, direction="bidirect"),
    "cell": nn.RNN(nn.LSTMCell(8, 3), is_reverse=True),
    "attention": nn.MultiHeadAttention(8, 2),
}


def weights(*shape):
    """Returns a tensor with a value, which a recording captures."""
    values = np.random.default_rng(shape).normal(size=shape).astype("float32")
    return paddle.Tensor(values)


def put(x, index, value):
    y = x.clone()
    y[index] = value
    return y


def written_in_branch(m):
    y = m.clone()

    def write():
        y[0] = 5

    static.nn.cond(m.sum() > 0, write)
    return y


def grown(m):
    """Doubles a tensor's width, and reads that width as it grows."""

    def body(count, y):
        return [count + 1, paddle.concat([y, y + y.shape[1]], 1)]

    start = [paddle.zeros([], "int64"), m]
    return static.nn.while_loop(lambda count, y: count < m.shape[0], body, start)


_NAMES = {
    "paddle": paddle,
    "F": F,
    "G": paddle.geometric,
    "V": paddle.vision.ops,
    "fft": paddle.fft,
    "Z": lambda x: paddle.complex(x, x.cos()),
    "np": np,
    "W": weights,
    "LAYERS": LAYERS,
    "put": put,
    "last": lambda x: x.transpose([0, 2, 3, 1]),
    "cond": lambda test, *branches: static.nn.cond(paddle.to_tensor(test), *branches),
    "while_loop": static.nn.while_loop,
    "written_in_branch": written_in_branch,
    "grown": grown,
}
EXPRESSIONS = [
    line
    for family in (
        ELEMENTWISE,
        REDUCTIONS,
        SHAPES,
        INDEXING,
        NETWORKS,
        GRAPHS,
        LOSSES,
        SPECTRA,
        RANDOM,
        FLOW,
    )
    for line in family.strip().splitlines()
]
LABELS = [*MODELS, *FLOWS, *EXPRESSIONS]


def case(label):
    """Returns the layer or function of a label, and the names of its inputs."""
    if label in MODELS:
        return make(label), MODELS[label][1]
    if label in FLOWS:
        return FLOWS[label], ["m"]
    used = {node.id for node in ast.walk(ast.parse(label)) if isinstance(node, ast.Name)}
    names = [name for name in INPUTS if name in used]
    return eval(f"lambda {', '.join(names)}: ({label})", dict(_NAMES)), names
