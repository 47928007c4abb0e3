#include "umiak/core/parallel.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/linalg/onednn.h"
#include "umiak/kernels/instruction_set.h"

namespace umiak::cpu {
namespace {

using enum Convolution::Role;

/// Elements for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 15;

/// Where the elements of one channel's patches lie in that channel.
class PatchMap {
 public:
  PatchMap(const Sliding& window, const Shape& image, const Shape& patches) {
    const int rank = window.size.rank();
    for (int axis = 0; axis < rank; ++axis) {
      *(axes_.end() - rank + axis) = {image[axis + 2],       patches[axis + 3],
                                      window.size[axis],     window.stride[axis],
                                      window.dilation[axis], window.before[axis]};
    }
  }

  /// Calls `visit(patch, image)` with the two offsets of each element that is not padding.
  template <class Visit>
  void for_each(const Visit& visit) const {
    const auto& [depth, height, width] = axes_;
    for (int64_t tap = 0; tap < depth.taps * height.taps * width.taps; ++tap) {
      const Run planes = depth.run(tap / width.taps / height.taps);
      const Run rows = height.run(tap / width.taps % height.taps);
      const Run columns = width.run(tap % width.taps);
      for (int64_t d = planes.begin; d < planes.end; ++d) {
        for (int64_t h = rows.begin; h < rows.end; ++h) {
          const int64_t to = ((tap * depth.count + d) * height.count + h) * width.count;
          const int64_t from = (planes.source(d) * height.size + rows.source(h)) * width.size;
          for (int64_t w = columns.begin; w < columns.end; ++w) {
            visit(to + w, from + columns.source(w));
          }
        }
      }
    }
  }

 private:
  /// The window's positions [begin, end) at which one of its elements is inside the image.
  struct Run {
    int64_t begin, end, shift, stride;
    int64_t source(int64_t position) const { return position * stride + shift; }
  };

  struct Axis {
    int64_t size = 1, count = 1, taps = 1, stride = 1, dilation = 1, before = 0;

    Run run(int64_t tap) const {
      const int64_t shift = tap * dilation - before;
      const auto first_at = [&](int64_t source) {
        return std::clamp<int64_t>((source - shift + stride - 1) / stride, 0, count);
      };
      return {first_at(0), first_at(size), shift, stride};
    }
  };

  std::array<Axis, 3> axes_;
};

template <class T, class Move>
void move_patches(const Array& image, const Sliding& window, const Array& patches,
                  const Move& move) {
  if (image.size() == 0 || patches.size() == 0) return;
  const PatchMap map(window, image.shape(), patches.shape());
  const int64_t channels = image.shape(0) * image.shape(1);
  const int64_t cost = patches.size() / channels;
  parallel_for(channels, grain_for(kGrain, cost), [&](int64_t begin, int64_t end) {
    for (int64_t channel = begin; channel < end; ++channel) {
      T* pixels = image.data<T>() + channel * (image.size() / channels);
      T* copies = patches.data<T>() + channel * cost;
      map.for_each([&](int64_t copy, int64_t pixel) { move(copies[copy], pixels[pixel]); });
    }
  });
}

void extract_patches(const Array& x, const Sliding& window, const Array& out) {
  const auto move = [](auto& copy, auto pixel) { copy = pixel; };
  copies().fill(0, out);
  if (x.dtype() == DType::Float32) {
    move_patches<float>(copies().contiguous(x), window, out, move);
  } else {
    move_patches<double>(copies().contiguous(x), window, out, move);
  }
}

void sum_patches(const Array& patches, const Sliding& window, const Array& out) {
  const auto move = [](auto copy, auto& pixel) { pixel += copy; };
  copies().fill(0, out);
  if (out.dtype() == DType::Float32) {
    move_patches<float>(out, window, copies().contiguous(patches), move);
  } else {
    move_patches<double>(out, window, copies().contiguous(patches), move);
  }
}

void convolve(const Convolution& how, const std::array<Array, 3>& given, const Array* bias) {
  if (given[how.wanted].size() == 0) return;
  const Backend& on = backend_for({});
  const DType dtype = given[kInput].dtype();
  const bool by_library =
      (dtype == DType::Float32 || (dtype == DType::BFloat16 && has_bfloat16())) &&
      std::ranges::count(given, 0, &Array::size) == 0;
  if (is_half(dtype) && !by_library) return convolve_widened(on, how, given, bias);
  std::array<Array, 3> arrays;
  std::ranges::transform(given, arrays.begin(),
                         [](const Array& x) { return copies().contiguous(x); });
  const Array dense_bias = bias != nullptr ? copies().contiguous(*bias) : Array();
  const Array* shifts = bias != nullptr ? &dense_bias : nullptr;
  if (!by_library) return convolve_by_patches(on, how, arrays, shifts);
  if (!onednn_convolve(how, arrays, shifts)) convolve_widened(on, how, given, bias);
}

}  // namespace

void install(ConvolutionKernels& table) {
  table.convolve.function = convolve;
  table.extract_patches.function = extract_patches;
  table.sum_patches.function = sum_patches;
}

}  // namespace umiak::cpu
