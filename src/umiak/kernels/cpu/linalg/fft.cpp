#include "umiak/kernels/fft.h"

#include <algorithm>
#include <bit>
#include <kissfft/kissfft.hh>
#include <numbers>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {
namespace {

using Complex = std::complex<double>;
using Line = std::vector<Complex>;

/// KISS FFT's cost for each element grows with the largest prime factor of the length.
constexpr size_t kLargestDirectFactor = 61;
constexpr int64_t kElementsPerThread = 4096;

bool has_only_small_factors(size_t length) {
  for (size_t factor = 2; factor <= kLargestDirectFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

/// Bluestein's method: a transform of any length as a convolution whose length is a power of two.
class ChirpTransform {
 public:
  ChirpTransform(size_t length, bool inverse)
      : chirp_(length),
        padded_(std::bit_ceil(2 * length - 1)),
        spectrum_(padded_.size()),
        filter_(padded_.size()),
        forward_(padded_.size(), false),
        backward_(padded_.size(), true) {
    const double turn = (inverse ? 1 : -1) * std::numbers::pi / static_cast<double>(length);
    // The angle is reduced in integers, where it loses nothing.
    for (size_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
      chirp_[k] = std::polar(1.0, turn * static_cast<double>(square));
      padded_[k] = padded_[(padded_.size() - k) % padded_.size()] =
          std::conj(chirp_[k]) / static_cast<double>(padded_.size());
    }
    forward_.transform(padded_.data(), filter_.data());
  }

  void transform(const Complex* in, Complex* out) {
    std::ranges::fill(padded_, 0);
    for (size_t k = 0; k < chirp_.size(); ++k) padded_[k] = in[k] * chirp_[k];
    forward_.transform(padded_.data(), spectrum_.data());
    for (size_t k = 0; k < spectrum_.size(); ++k) spectrum_[k] *= filter_[k];
    backward_.transform(spectrum_.data(), padded_.data());
    for (size_t k = 0; k < chirp_.size(); ++k) out[k] = padded_[k] * chirp_[k];
  }

 private:
  Line chirp_;
  Line padded_;
  Line spectrum_;
  Line filter_;
  kissfft<double> forward_;
  kissfft<double> backward_;
};

template <class Transform>
void transform_lines(const Array& lines, bool inverse, double scale) {
  const int64_t length = lines.shape().back();
  parallel_for(lines.size() / length, grain_for(kElementsPerThread, length),
               [&](int64_t begin, int64_t end) {
                 Transform plan(static_cast<size_t>(length), inverse);
                 Line result(static_cast<size_t>(length));
                 for (int64_t i = begin; i < end; ++i) {
                   Complex* line = lines.data<Complex>() + i * length;
                   plan.transform(line, result.data());
                   std::ranges::transform(result, line, [&](Complex z) { return z * scale; });
                 }
               });
}

void fft(const Array& x, bool inverse, double scale, const Array& out) {
  if (x.size() == 0) return;
  const Array lines = copies().copy_of(x, DType::Complex128);
  if (has_only_small_factors(static_cast<size_t>(x.shape().back()))) {
    transform_lines<kissfft<double>>(lines, inverse, scale);
  } else {
    transform_lines<ChirpTransform>(lines, inverse, scale);
  }
  copies().copy(lines, out);
}

}  // namespace

void install(FftKernels& table) { table.fft.function = fft; }

}  // namespace umiak::cpu
