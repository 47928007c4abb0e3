// Operators that resize images.

#include <cmath>

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/image/resample.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/sequence/ragged.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

/// The pixels nearest to `count` places that run from the first pixel's centre to the last one's.
Tensor nearest_pixels(const Tensor& x, int axis, int64_t count) {
  const float step =
      count > 1 ? static_cast<float>(x.shape(axis) - 1) / static_cast<float>(count - 1) : 0;
  Positions pixels;
  for (int64_t i = 0; i < count; ++i) pixels.push_back(std::lround(step * static_cast<float>(i)));
  return gather(x, integer_vector(pixels), axis);
}

/// One for each axis, or none. The first operators have a number in the attribute, and their
/// successors a list.
std::vector<double> factors_of(Op op, int rank, bool is_v2) {
  std::vector<double> factors;
  if (op.has_input("Scale")) {
    const Tensor given = flatten(op.dense("Scale"));
    for (int64_t i = 0; i < std::abs(given.size()); ++i)
      factors.push_back(op.is_rehearsal() ? 1 : narrow(given, 0, i, 1).item().real());
  } else if (op.has_attribute("scale")) {
    factors = is_v2 ? op.reals("scale") : std::vector{op.real("scale")};
  }
  if (factors.empty() || (!op.has_input("Scale") && factors[0] <= 0)) return {};
  if (factors.size() == 1) factors.resize(static_cast<size_t>(rank), factors[0]);
  op.check.value(std::ssize(factors) == rank, "got ", factors.size(), " scales for ", rank,
                 " axes");
  return factors;
}

/// Paddle multiplies in the precision in which it holds the factor.
int64_t scaled(Op op, int64_t size, double factor, bool is_v2) {
  const auto single = static_cast<float>(factor);
  const double product = !is_v2 || single == factor ? static_cast<float>(size) * single
                                                    : static_cast<double>(size) * factor;
  op.check.value(factor > 0 && product < 0x1p31, "cannot scale a size of ", size, " by ", factor);
  return static_cast<int64_t>(product);
}

/// The later operators step through the image by the factor, and not by the ratio of the sizes.
template <Interpolation Mode, int Rank, bool IsV2>
Tensor resize(Op op) {
  const std::string method = op.text("interp_method", "");
  const bool antialias = op.check.op == "interp_antialias";
  op.check.value(antialias || method.empty() || op.check.op.starts_with(method + "_interp"),
                 "cannot take the interp_method '", method, "'");
  Tensor x = op.dense("X");
  const ImageFormat format{Rank, has_channels_last(op, "data_layout")};
  const Shape before = format.sizes(op.check, x);
  const Sizes given{"size", op.has_input("SizeTensor") ? "" : "OutSize", "SizeTensor"};
  Dims sizes = Dims{op.integer("out_d", 0), op.integer("out_h", 0), op.integer("out_w", 0)}.slice(
      3 - Rank, 3);
  std::vector<double> factors;
  if (given.is_computed(op)) {
    sizes = Dims(given.of(op));
  } else {
    factors = factors_of(op, Rank, IsV2);
  }
  for (int axis = 0; double& factor : factors) {
    const bool is_known = before[axis] != kUnknown && !(op.is_rehearsal() && op.has_input("Scale"));
    sizes[axis] = is_known ? scaled(op, before[axis], factor, IsV2) : kUnknown;
    // Where float32 rounded the product up to a whole number, float64 must reach that too.
    factor = std::max(
        factor, (static_cast<double>(sizes[axis]) + 1e-9) / static_cast<double>(before[axis]));
    ++axis;
  }
  op.check.value(sizes.rank() == Rank, "needs ", Rank, " sizes, got ", sizes);
  if (op.is_rehearsal() && (sizes.contains(kUnknown) || before.contains(kUnknown)))
    return stand_in({format.shape(x.shape(0), format.channels(x), sizes), x.dtype()});
  const bool aligns = op.flag("align_corners", true);
  if (Mode == Interpolation::Nearest && aligns) {
    sizes = per_axis(op.check, "size", sizes, Rank, 1);
    for (int axis = 0; axis < Rank; ++axis)
      x = nearest_pixels(x, format.first_axis() + axis, sizes[axis]);
    return x;
  }
  if (!IsV2) factors.clear();
  return interpolate(x, {.format = format,
                         .mode = Mode,
                         .sizes = factors.empty() ? sizes : Dims(),
                         .factors = factors,
                         .align_corners = aligns,
                         .half_pixel = op.integer("align_mode", 1) == 0,
                         .antialias = antialias});
}

Tensor resize_smoothly(Op op) {
  return choice(op, "interp_method", "bilinear bicubic") == 0
             ? resize<Interpolation::Linear, 2, true>(op)
             : resize<Interpolation::Cubic, 2, true>(op);
}

template <bool IsV2>
Tensor resize_nearest(Op op) {
  return op.dense("X").rank() == 5 ? resize<Interpolation::Nearest, 3, IsV2>(op)
                                   : resize<Interpolation::Nearest, 2, IsV2>(op);
}

void register_resize(std::string_view type, OperatorBody::Function body) {
  register_operator({type, "X OutSize SizeTensor Scale", "Out",
                     "data_layout out_d out_h out_w scale interp_method align_corners align_mode",
                     body, LodRule::None});
}

}  // namespace

void register_resizing() {
  using enum Interpolation;
  register_resize("nearest_interp", resize_nearest<false>);
  register_resize("nearest_interp_v2", resize_nearest<true>);
  register_resize("linear_interp", resize<Linear, 1, false>);
  register_resize("linear_interp_v2", resize<Linear, 1, true>);
  register_resize("bilinear_interp", resize<Linear, 2, false>);
  register_resize("bilinear_interp_v2", resize<Linear, 2, true>);
  register_resize("trilinear_interp", resize<Linear, 3, false>);
  register_resize("trilinear_interp_v2", resize<Linear, 3, true>);
  register_resize("bicubic_interp", resize<Cubic, 2, false>);
  register_resize("bicubic_interp_v2", resize<Cubic, 2, true>);
  register_resize("interp_antialias", resize_smoothly);
}

}  // namespace umiak::operators
