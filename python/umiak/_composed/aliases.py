"""Second names, most of them PyTorch's or NumPy's."""

from umiak._core import Tensor, ops

argwhere = ops.nonzero
bitwise_invert, bitwise_invert_ = ops.bitwise_not, ops.bitwise_not_
cat = concatenate = ops.concat
clamp, clamp_ = ops.clip, Tensor.clip_
div = true_divide = ops.divide
div_ = ops.divide_
eq, ne = ops.equal, ops.not_equal
ge, le = ops.greater_equal, ops.less_equal
greater = gt = ops.greater_than
less = lt = ops.less_than
less_ = ops.less_than_
manual_seed = ops.seed
mul, mul_ = ops.multiply, ops.multiply_
negative = ops.neg
ravel = ops.flatten
repeat = ops.tile
reverse = ops.flip
row_stack = ops.vstack
sgn = ops.sign
sub, sub_ = ops.subtract, ops.subtract_
swapdims = ops.swapaxes
take_along_dim = ops.take_along_axis
view_as_complex, view_as_real = ops.as_complex, ops.as_real
