#include "bindings/machinery/api.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/linalg/fft.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::python {
namespace {

using OptionalDims = std::optional<Dims>;
using Norm = std::optional<std::string>;

struct Entry {
  std::string_view name;
  Tensor (*transform)(const Tensor&, const FftOptions&);
  bool inverse;
  /// Completes "Returns ...".
  const char* result;
};

constexpr auto kTransforms = std::to_array<Entry>({
    {"fft", fft, false, "the discrete Fourier transform"},
    {"ifft", fft, true, "the inverse of `fft`"},
    {"rfft", fft_of_real, false, "the frequencies from zero up of a real signal"},
    {"irfft", fft_to_real, true, "the inverse of `rfft`"},
    {"hfft", fft_to_real, false, "the real spectrum of a Hermitian signal, given its first half"},
    {"ihfft", fft_of_real, true, "the inverse of `hfft`"},
});

FftNorm parse_norm(const Check& check, const Norm& norm) {
  if (!norm || norm == "backward") return FftNorm::Backward;
  check.value(norm == "ortho" || norm == "forward",
              "norm must be 'backward', 'ortho' or 'forward'");
  return norm == "ortho" ? FftNorm::Ortho : FftNorm::Forward;
}

Dims last_axes(int count) {
  Dims axes;
  for (int axis = -count; axis < 0; ++axis) axes.push_back(axis);
  return axes;
}

void define_transform(Api& api, const Entry& entry) {
  const std::string name(entry.name);
  const std::string doc = std::string("Returns ") + entry.result;
  const auto over_axes = [entry](const Tensor& x, const OptionalDims& sizes,
                                 const OptionalDims& axes, const Norm& norm) {
    return entry.transform(x, {entry.name, sizes.value_or(Dims()),
                               axes.value_or(last_axes(sizes ? sizes->rank() : x.rank())),
                               parse_norm(Check{entry.name}, norm), entry.inverse});
  };
  api.add(kFft, name + "(x, n=None, axis=-1, norm='backward', name=None)", doc + ", on one axis.",
          [over_axes](const Tensor& x, std::optional<int64_t> n, int64_t axis, const Norm& norm) {
            return over_axes(x, n ? Dims{*n} : Dims(), Dims{axis}, norm);
          });
  api.add(kFft, name + "2(x, s=None, axes=(-2, -1), norm='backward', name=None)",
          doc + ", on two axes.", over_axes);
  api.add(kFft, name + "n(x, s=None, axes=None, norm='backward', name=None)",
          doc + ", on several axes.", over_axes);
}

Tensor frequencies(int64_t first, int64_t end, int64_t n, double spacing,
                   std::optional<DType> dtype) {
  Check{"fftfreq"}.value(n > 0 && spacing != 0, "needs a positive n and a d other than 0");
  const Tensor steps = arange(first, end, 1, DType::Float64);
  return cast(steps / (static_cast<double>(n) * spacing), dtype.value_or(default_dtype()));
}

Tensor short_time_transform(const Tensor& x, int64_t length, std::optional<int64_t> hop,
                            std::optional<int64_t> window_length,
                            const std::optional<Tensor>& window, bool center,
                            const std::string& pad_mode, bool normalized,
                            std::optional<bool> onesided) {
  const Check check{"stft"};
  check.value(pad_mode == "reflect" || pad_mode == "constant",
              "pad_mode must be 'reflect' or 'constant', got '", pad_mode, "'");
  const Shape wanted{window_length.value_or(length)};
  check.value(wanted[0] > 0, "needs a positive n_fft and win_length");
  check.value(!window || agree(window->shape(), wanted), "the window must have shape ", wanted);
  StftOptions options{
      length, hop.value_or(length / 4), {}, normalized, onesided.value_or(!is_complex(x.dtype()))};
  if (center) options.margins = pad_mode == "reflect" ? PadMode::Reflect : PadMode::Constant;
  return stft(x, window ? reshape(*window, wanted) : ones({wanted, x.dtype()}), options);
}

const Family kSpectral([](Api& api) {
  api.add(kSignal | kTensor,
          "stft(x, n_fft, hop_length=None, win_length=None, window=None, center=True, "
          "pad_mode='reflect', normalized=False, onesided=None, name=None)",
          "Returns the spectrum of each frame of the last axis, as [..., frequencies, frames].",
          short_time_transform);
  for (const Entry& entry : kTransforms) define_transform(api, entry);
  api.add(
      kSignal, "frame(x, frame_length, hop_length, axis=-1, name=None)",
      "Returns overlapping windows: [..., length, frames], or for axis 0 [frames, length, ...].",
      [](const Tensor& x, int64_t length, int64_t hop, int64_t axis) {
        Check{"frame"}.value(axis == 0 || axis == -1, "axis must be 0 or -1, got ", axis);
        return axis == 0 ? reverse_axes(frame(reverse_axes(x), length, hop))
                         : frame(x, length, hop);
      });
  api.add(kSignal, "overlap_add(x, hop_length, axis=-1, name=None)",
          "Returns the sum of windows, laid out as `frame` gives them, each at its place.",
          [](const Tensor& x, int64_t hop, int64_t axis) {
            Check{"overlap_add"}.value(axis == 0 || axis == -1, "axis must be 0 or -1, got ", axis);
            return axis == 0 ? reverse_axes(overlap_add(reverse_axes(x), hop))
                             : overlap_add(x, hop);
          });
  api.add(kFft, "fftshift(x, axes=None, name=None)",
          "Returns a spectrum with its zero frequency in the middle.",
          [](const Tensor& x, const OptionalDims& axes) {
            return fft_shift(x, axes.value_or(last_axes(x.rank())), false);
          });
  api.add(kFft, "ifftshift(x, axes=None, name=None)", "Returns the inverse of `fftshift`.",
          [](const Tensor& x, const OptionalDims& axes) {
            return fft_shift(x, axes.value_or(last_axes(x.rank())), true);
          });
  api.add(kFft, "fftfreq(n, d=1.0, dtype=None, name=None)",
          "Returns the frequencies of `fft`, for `n` samples that are `d` apart.",
          [](int64_t n, double d, std::optional<DType> dtype) {
            return fft_shift(frequencies(-(n / 2), n - n / 2, n, d, dtype), {0}, true);
          });
  api.add(kFft, "rfftfreq(n, d=1.0, dtype=None, name=None)",
          "Returns the frequencies of `rfft`, for `n` samples that are `d` apart.",
          [](int64_t n, double d, std::optional<DType> dtype) {
            return frequencies(0, n / 2 + 1, n, d, dtype);
          });
});

}  // namespace
}  // namespace umiak::python
