#include "umiak/ops/reduction/rescaling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "umiak/dispatch/mode.h"
#include "umiak/kernels/backend.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/linalg/p_norm.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Up to this, and down to its reciprocal, sums of products stay far inside float32's range.
constexpr double kOrdinary = 0x1p30;
/// Times this, the squares of numbers add up within range if their mean is within it.
constexpr double kHeadroom = 0x1p-32;

Tensor peak_of(const Tensor& x, const Dims& axes) {
  return vector_norm(x.detach(), kInfinity, axes, true);
}

/// `epsilon` in other units. It stays positive if it was, so that zeros still divide by it.
Tensor epsilon_in(const Tensor& unit, double epsilon) {
  const double least = unit.dtype() == DType::Float32 ? std::numeric_limits<float>::min()
                                                      : std::numeric_limits<double>::min();
  return maximum(epsilon / unit, std::min(epsilon, least));
}

template <class T>
bool are_within(const Array& x, double low) {
  const auto bound = static_cast<T>(low);
  int outside = 0;
  for (const T v : std::span(x.data<const T>(), static_cast<size_t>(x.size()))) {
    outside |= static_cast<int>(!(v > bound)) | static_cast<int>(v > std::numeric_limits<T>::max());
  }
  return outside == 0;
}

}  // namespace

bool is_at_hand(const Tensor& x) {
  return mode().recorder == nullptr && !x.is_symbol() && !x.place().is_gpu();
}

bool is_within_range(const Tensor& x, double low) {
  // The extremes answer for many elements, and the kernels find those faster.
  constexpr int64_t kFew = 1024;
  if (x.size() > kFew) {
    const Tensor values = x.detach();
    return is_within_range(min(values), low) && is_within_range(max(values), low);
  }
  const Array values = on_host(x.array(), compute_dtype(x.dtype()));
  return (values.dtype() == DType::Float32 ? are_within<float> : are_within<double>)(values, low);
}

bool is_within_range(const Tensor& x) { return is_within_range(x, -kInfinity); }

Tensor magnitude_unit(const Tensor& x, const Dims& axes) {
  const Tensor peak = peak_of(x, axes);
  const Tensor large = logical_and(greater_than(peak, kOrdinary), isfinite(peak));
  const Tensor small = logical_and(less_than(peak, 1 / kOrdinary), greater_than(peak, 0));
  return where(logical_or(large, small), peak, 1);
}

Tensor half_deviations(const Tensor& x, const Dims& axes) {
  const Tensor halves = x * 0.5;
  const Tensor rough = mean(halves.detach(), axes, true);
  return halves - (rough + mean(halves - rough, axes, true));
}

Tensor rescaled_mean_square(const Tensor& x, const Dims& axes, bool keepdim, const Operand& count) {
  const Tensor large = greater_than(peak_of(x, axes), 1 / kHeadroom);
  const Tensor factor = where(large, kHeadroom, cast(logical_not(large), x.dtype()));
  const Tensor result = sum(square(x * factor), axes, true) / count / square(factor);
  return keepdim ? result : squeeze(result, axes);
}

Tensor rescaled_spread(const Tensor& x, const Dims& axes, bool keepdim, const Operand& freedom,
                       bool root) {
  const Tensor halves = half_deviations(x, axes);
  if (!root) return rescaled_mean_square(halves, axes, keepdim, freedom) * 4;
  const Operand share = freedom.is_tensor() ? Operand(rsqrt(freedom.tensor()))
                                            : Operand(1 / std::sqrt(freedom.scalar().real()));
  return vector_norm(halves * share, 2, axes, keepdim) * 2;
}

Tensor rescaled_normalize(const Tensor& x, double p, int axis, double epsilon) {
  // A count does not scale with the elements.
  if (p == 0) return x / maximum(vector_norm(x, 0, {axis}, true), epsilon);
  // A norm is right wherever it is in range, so only large numbers need another unit.
  const Tensor unit = maximum(magnitude_unit(x, {axis}), 1);
  const Tensor scaled = x / unit;
  return scaled / maximum(vector_norm(scaled, p, {axis}, true), epsilon_in(unit, epsilon));
}

Tensor rescaled_cosine(const Tensor& x, const Tensor& y, int axis, double epsilon) {
  // In smaller units than this, epsilon could overflow.
  const double least_unit = std::sqrt(std::clamp(epsilon, 0.0, 1.0));
  const Tensor x_unit = maximum(magnitude_unit(x, {axis}), least_unit);
  const Tensor y_unit = maximum(magnitude_unit(y, {axis}), least_unit);
  const Tensor a = x / x_unit;
  const Tensor b = y / y_unit;
  Tensor norms = vector_norm(a, 2, {axis}, true) * vector_norm(b, 2, {axis}, true);
  if (epsilon > 0) {
    const Tensor least = epsilon_in(x_unit * y_unit, epsilon);
    norms = where(less_than(norms, least), least, norms);
  }
  return squeeze(sum(a * b, {axis}, true) / norms, {axis});
}

}  // namespace umiak
