#include "umiak/ops/linalg/fft.h"

#include <cmath>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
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

/// Between a real signal of `length` and half of a Hermitian one, in the direction that the input's
/// dtype tells.
struct TransformRealAxis {
  static constexpr std::string_view name = "fft_real";
  int axis;
  int64_t length;
  bool inverse;
  double scale;
  UMIAK_FIELDS(axis, length, inverse, scale)

  Spec infer(const Tensor& x) const {
    if (is_complex(x.dtype())) return {x.shape().replace(axis, length), real_dtype(x.dtype())};
    return {x.shape().replace(axis, half_of(length)), complex_dtype(x.dtype())};
  }

  void run(const Backend& on, const Array& x, const Array& out) const {
    const int last = x.rank() - 1;
    (is_complex(x.dtype()) ? on.hermitian_fft : on.real_fft)(x.move_axis(axis, last), inverse,
                                                             scale, out.move_axis(axis, last));
  }

  // The two directions are adjoint, but that a term of the half stands for its mirror image too.
  Grads backward(const Tensor& grad, const Saved& /*saved*/) const {
    const Tensor mirrored = remainder(arange(0, half_of(length), 1, DType::Int64) * 2, length);
    const Tensor counts = reshape(cast(not_equal(mirrored, 0), real_dtype(grad.dtype())) + 1,
                                  Dims::filled(grad.rank(), 1).replace(axis, half_of(length)));
    const TransformRealAxis back{axis, length, !inverse, scale};
    return {is_complex(grad.dtype()) ? call(back, grad / counts) : call(back, grad) * counts};
  }
};

/// `x` cut, or padded with zeros, to `length` on `axis`.
Tensor fit(const Tensor& x, int axis, int64_t length) {
  if (length <= x.shape(axis)) return narrow(x, axis, 0, length);
  const Tensor padding = zeros({x.shape().replace(axis, length - x.shape(axis)), x.dtype()});
  return concat(std::array{x, padding}, axis);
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

  double scale_for(int64_t length) const {
    const auto size = static_cast<double>(length);
    if (options.norm == FftNorm::Ortho) return 1 / std::sqrt(size);
    return options.norm == (options.inverse ? FftNorm::Backward : FftNorm::Forward) ? 1 / size : 1;
  }

  Tensor expand(const Tensor& x) const {
    const int last = options.axes.rank() - 1;
    const auto last_axis = static_cast<int>(options.axes[last]);
    const int64_t last_length = length(x, last);
    const TransformRealAxis halving{last_axis, last_length, options.inverse,
                                    scale_for(last_length)};
    const DType dtype = complex_dtype(infer(x).dtype);
    // The other axes are transformed while the last one is a half.
    Tensor y = real_side == Real::Input
                   ? call(halving, fit(cast(x, real_dtype(dtype)), last_axis, last_length))
                   : cast(x, dtype);
    for (int i = real_side == Real::Neither ? last : last - 1; i >= 0; --i) {
      const auto axis = static_cast<int>(options.axes[i]);
      y = call(TransformAxis{axis, options.inverse, scale_for(length(x, i))},
               fit(y, axis, length(x, i)));
    }
    return real_side == Real::Output ? call(halving, fit(y, last_axis, half_of(last_length))) : y;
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

Tensor positions_in_frames(int64_t length, int64_t frames, int64_t hop) {
  return unsqueeze(arange(0, length, 1, DType::Int64), {1}) +
         arange(0, frames, 1, DType::Int64) * hop;
}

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
    const Tensor positions = positions_in_frames(length, infer(x).shape.back(), hop);
    return gather_at({name, x.rank() - 1}, x, {&positions, 1});
  }
};

struct OverlapAdd {
  static constexpr std::string_view name = "overlap_add";
  int64_t hop_length;
  UMIAK_FIELDS(hop_length)

  Spec infer(const Tensor& x) const {
    const Check check{name};
    check.value(hop_length > 0, "needs a positive hop_length, got ", hop_length);
    check.value(x.rank() >= 2 && x.shape().back() != 0, "needs frames, got shape ", x.shape());
    const int64_t length = x.shape(x.rank() - 2);
    const int64_t frames = x.shape().back();
    const bool known = length != kUnknown && frames != kUnknown;
    check.value(!known || frames - 1 <= (INT64_MAX - length) / hop_length,
                "the signal is too long");
    const int64_t size = known ? (frames - 1) * hop_length + length : kUnknown;
    return {x.shape().splice(x.rank() - 2, x.rank(), {size}), x.dtype()};
  }

  Tensor expand(const Tensor& x) const {
    const Tensor positions =
        positions_in_frames(x.shape(x.rank() - 2), x.shape().back(), hop_length);
    return sum_at({name, x.rank() - 2}, infer(x).shape, {&positions, 1}, x);
  }
};

}  // namespace

Tensor frame(const Tensor& x, int64_t length, int64_t hop) { return call(Frame{length, hop}, x); }

Tensor overlap_add(const Tensor& frames, int64_t hop) { return call(OverlapAdd{hop}, frames); }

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
