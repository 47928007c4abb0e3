#include "umiak/ops/linalg/fft.h"

#include <cmath>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

struct TransformAxis {
  static constexpr std::string_view name = "fft_c2c";
  int axis;
  bool inverse;
  double scale;
  UMIAK_FIELDS(axis, inverse, scale)

  static Spec infer(const Tensor& x) { return x.spec(); }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.fft(x.move_axis(axis, x.rank() - 1), inverse, scale, out.move_axis(axis, x.rank() - 1));
  }

  Grads backward(const Tensor& grad, const Saved& /*saved*/) const {
    return {call(TransformAxis{axis, !inverse, scale}, grad)};
  }
};

constexpr int64_t half_of(int64_t length) { return length == kUnknown ? kUnknown : length / 2 + 1; }

/// `x` cut, or padded with zeros, to `length` on `axis`.
Tensor fit(const Tensor& x, int axis, int64_t length) {
  if (length <= x.shape(axis)) return narrow(x, axis, 0, length);
  const Tensor padding = zeros({x.shape().replace(axis, length - x.shape(axis)), x.dtype()});
  return concat(std::array{x, padding}, axis);
}

/// The Hermitian signal of `length` that begins with `half`.
Tensor complete(const Tensor& half, int axis, int64_t length) {
  const Tensor first = fit(half, axis, half_of(length));
  const Tensor mirrored = narrow(first, axis, 1, length - half_of(length));
  return concat(std::array{first, conj(flip(mirrored, {axis}))}, axis);
}

enum class Real : uint8_t { Neither, Input, Output };

std::string_view name_of(Real side) {
  return std::array{"neither", "input", "output"}[static_cast<size_t>(side)];
}

struct Transform {
  std::string_view name;
  FftOptions options;
  Real real_side;
  UMIAK_FIELDS(name, options, real_side)

  /// The length of the signal on the i-th of the axes.
  int64_t length(const Tensor& x, int i) const {
    if (!options.sizes.empty()) return options.sizes[i];
    const int64_t size = x.shape(static_cast<int>(options.axes[i]));
    const bool is_half = real_side == Real::Output && i == options.axes.rank() - 1;
    return is_half && size != kUnknown ? std::max<int64_t>(2 * (size - 1), 0) : size;
  }

  Spec infer(const Tensor& x) const {
    const Check check{name};
    check.type(real_side != Real::Input || !is_complex(x.dtype()), "needs a real input, got ",
               x.dtype());
    Shape shape = x.shape();
    for (int i = 0; i < options.axes.rank(); ++i) {
      check.value(length(x, i) != 0, "needs at least one point on axis ", options.axes[i]);
      const bool halved = real_side == Real::Input && i == options.axes.rank() - 1;
      shape[static_cast<int>(options.axes[i])] = halved ? half_of(length(x, i)) : length(x, i);
    }
    const DType dtype = complex_dtype(is_inexact(x.dtype()) ? x.dtype() : default_dtype());
    return {shape, real_side == Real::Output ? real_dtype(dtype) : dtype};
  }

  Tensor along(const Tensor& signal, int axis) const {
    const auto length = static_cast<double>(signal.shape(axis));
    const bool divides = options.norm == (options.inverse ? FftNorm::Backward : FftNorm::Forward);
    const double scale = 1 / (options.norm == FftNorm::Ortho ? std::sqrt(length)
                              : divides                      ? length
                                                             : 1);
    return call(TransformAxis{axis, options.inverse, scale}, signal);
  }

  Tensor expand(const Tensor& x) const {
    const int last = options.axes.rank() - 1;
    const auto last_axis = static_cast<int>(options.axes[last]);
    const int64_t last_length = length(x, last);
    Tensor y = cast(x, complex_dtype(infer(x).dtype));
    // The other axes are transformed while the last one is a half.
    if (real_side != Real::Output) y = along(fit(y, last_axis, last_length), last_axis);
    if (real_side == Real::Input) y = narrow(y, last_axis, 0, half_of(last_length));
    for (int i = 0; i < last; ++i) {
      const auto axis = static_cast<int>(options.axes[i]);
      y = along(fit(y, axis, length(x, i)), axis);
    }
    if (real_side == Real::Output) y = real(along(complete(y, last_axis, last_length), last_axis));
    return contiguous(y);
  }
};

Tensor transform(const Tensor& x, FftOptions options, Real real_side) {
  const Check check{options.name};
  options.axes = distinct_axes(check, options.axes, x.rank());
  check.value(!options.axes.empty(), "needs at least one axis");
  check.value(options.sizes.empty() || options.sizes.rank() == options.axes.rank(), "got sizes ",
              options.sizes, " for axes ", options.axes);
  for (const int64_t size : options.sizes)
    check.value(size > 0, "needs positive sizes, got ", size);
  return call(Transform{options.name, options, real_side}, x);
}

struct Shift {
  std::string_view name;
  Dims axes;
  bool inverse;
  UMIAK_FIELDS(name, axes, inverse)

  static Spec infer(const Tensor& x) { return x.spec(); }

  Tensor expand(const Tensor& x) const {
    Dims shifts;
    for (const int64_t axis : axes) {
      shifts.push_back((inverse ? -1 : 1) * (x.shape(static_cast<int>(axis)) / 2));
    }
    return axes.empty() ? clone(x) : roll(x, shifts, axes);
  }
};

struct Frame {
  static constexpr std::string_view name = "frame";
  int64_t length;
  int64_t hop;
  UMIAK_FIELDS(length, hop)

  Spec infer(const Tensor& x) const {
    const Check check{name};
    check.value(length > 0 && hop > 0, "needs a positive length and hop, got ", length, " and ",
                hop);
    check.value(x.rank() > 0 && (x.shape().back() >= length || x.shape().back() == kUnknown),
                "a frame of ", length, " does not fit a signal of shape ", x.shape());
    const int64_t size = x.shape().back();
    const int64_t frames = size == kUnknown ? kUnknown : (size - length) / hop + 1;
    return {x.shape().splice(x.rank() - 1, x.rank(), {length, frames}), x.dtype()};
  }

  Tensor expand(const Tensor& x) const {
    const Tensor starts = arange(0, infer(x).shape.back(), 1, DType::Int64) * hop;
    const Tensor positions = unsqueeze(arange(0, length, 1, DType::Int64), {1}) + starts;
    return gather_at({name, x.rank() - 1}, x, {&positions, 1});
  }
};

}  // namespace

Tensor frame(const Tensor& x, int64_t length, int64_t hop) { return call(Frame{length, hop}, x); }

Tensor stft(const Tensor& x, const Tensor& window, const StftOptions& options) {
  const Check check{"stft"};
  check.value(x.rank() > 0 && options.length > 0 && options.hop > 0,
              "needs a signal, and a positive n_fft and hop_length");
  check.value(window.rank() == 1 && window.shape(0) > 0 && window.shape(0) <= options.length,
              "a window of shape ", window.shape(), " does not fit a frame of ", options.length);
  check.value(!options.onesided || !(is_complex(x.dtype()) || is_complex(window.dtype())),
              "the spectrum of a complex signal cannot be onesided");
  const Dims half = Dims::filled(x.rank(), 0).replace(x.rank() - 1, options.length / 2);
  const Tensor signal = options.margins ? pad(x, half, half, *options.margins) : x;
  const int64_t spare = options.length - window.shape(0);
  const Tensor weights = unsqueeze(pad(window, {spare / 2}, {spare - spare / 2}), {1});
  return transform(frame(signal, options.length, options.hop) * weights,
                   {check.op, {}, {-2}, options.normalized ? FftNorm::Ortho : FftNorm::Backward},
                   options.onesided ? Real::Input : Real::Neither);
}

Tensor fft(const Tensor& x, const FftOptions& options) {
  return transform(x, options, Real::Neither);
}

Tensor fft_of_real(const Tensor& x, const FftOptions& options) {
  return transform(x, options, Real::Input);
}

Tensor fft_to_real(const Tensor& x, const FftOptions& options) {
  return transform(x, options, Real::Output);
}

Tensor fft_shift(const Tensor& x, const Dims& axes, bool inverse) {
  const Check check{inverse ? "ifftshift" : "fftshift"};
  return call(Shift{check.op, distinct_axes(check, axes, x.rank()), inverse}, x);
}

}  // namespace umiak
