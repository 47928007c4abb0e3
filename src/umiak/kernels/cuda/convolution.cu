#include "umiak/kernels/cuda/elements.h"
#include "umiak/kernels/cuda/libraries.h"
#include "umiak/kernels/cuda/walk.h"

namespace umiak::cuda {
namespace {

using enum Convolution::Role;

/// How the elements of patches and those of an image correspond.
struct PatchMap {
  struct Axis {
    Divisor size;
    Divisor count;
    Divisor taps;
    Divisor stride;
    int64_t dilation = 1;
    int64_t before = 0;
  };

  PatchMap(const Sliding& window, const Shape& image, const Shape& patches)
      : rank(window.size.rank()),
        area(element_count(image.slice(2, image.rank()))),
        taps(patches[2]),
        positions(element_count(patches.slice(3, patches.rank()))) {
    for (int axis = 0; axis < rank; ++axis) {
      axes[axis] = {Divisor(image[axis + 2]),   Divisor(patches[axis + 3]),
                    Divisor(window.size[axis]), Divisor(window.stride[axis]),
                    window.dilation[axis],      window.before[axis]};
    }
  }

  /// The pixel of a channel that a window's element stands for, or -1 for padding.
  constexpr int64_t pixel_of(int64_t tap, int64_t position) const {
    int64_t pixel = 0;
    int64_t scale = 1;
    for (int i = rank - 1; i >= 0; --i) {
      const Axis& axis = axes[i];
      const auto [outer_tap, own_tap] = axis.taps.divide(tap);
      const auto [outer, own] = axis.count.divide(position);
      const int64_t at = own * axis.stride.value() + own_tap * axis.dilation - axis.before;
      if (at < 0 || at >= axis.size.value()) return -1;
      pixel += at * scale;
      scale *= axis.size.value();
      tap = outer_tap;
      position = outer;
    }
    return pixel;
  }

  /// The position of the window whose element `tap` stands for a pixel, or -1 if there is none.
  constexpr int64_t position_of(int64_t tap, int64_t pixel) const {
    int64_t position = 0;
    int64_t scale = 1;
    for (int i = rank - 1; i >= 0; --i) {
      const Axis& axis = axes[i];
      const auto [outer_tap, own_tap] = axis.taps.divide(tap);
      const auto [outer, own] = axis.size.divide(pixel);
      const int64_t start = own + axis.before - own_tap * axis.dilation;
      if (start < 0) return -1;
      const auto [at, miss] = axis.stride.divide(start);
      if (miss != 0 || at >= axis.count.value()) return -1;
      position += at * scale;
      scale *= axis.count.value();
      tap = outer_tap;
      pixel = outer;
    }
    return position;
  }

  int rank;
  Divisor area;
  Divisor taps;
  Divisor positions;
  std::array<Axis, 3> axes;
};

template <class T>
void extract_as(const Array& x, const Sliding& window, const Array& out) {
  const PatchMap map(window, x.shape(), out.shape());
  launch(out.size(), [=, from = pointer<T>(x), to = pointer<T>(out)] UMIAK_DEVICE(int64_t item) {
    const auto [row, position] = map.positions.divide(item);
    const auto [channel, tap] = map.taps.divide(row);
    const int64_t pixel = map.pixel_of(tap, position);
    to[item] = pixel < 0 ? 0 : from[channel * map.area.value() + pixel];
  });
}

void extract_patches(const Array& x, const Sliding& window, const Array& out) {
  if (x.size() == 0) return kernels().fill(0, out);
  visit_real(x.dtype(), [&]<class T>() { extract_as<T>(kernels().contiguous(x), window, out); });
}

template <class T>
void sum_as(const Array& patches, const Sliding& window, const Array& out) {
  const PatchMap map(window, out.shape(), patches.shape());
  launch(out.size(),
         [=, from = pointer<T>(patches), to = pointer<T>(out)] UMIAK_DEVICE(int64_t item) {
           const auto [channel, pixel] = map.area.divide(item);
           T sum = 0;
           for (int64_t tap = 0; tap < map.taps.value(); ++tap) {
             const int64_t position = map.position_of(tap, pixel);
             if (position < 0) continue;
             sum += from[(channel * map.taps.value() + tap) * map.positions.value() + position];
           }
           to[item] = sum;
         });
}

void sum_patches(const Array& patches, const Sliding& window, const Array& out) {
  if (patches.size() == 0) return kernels().fill(0, out);
  visit_real(out.dtype(),
             [&]<class T>() { sum_as<T>(kernels().contiguous(patches), window, out); });
}

/// Whether the output has the sizes that padding both ends by `before` gives.
bool is_padded_alike(const Sliding& window, const Array& x, const Array& y) {
  for (int axis = 0; axis < window.size.rank(); ++axis) {
    const int64_t room = x.shape(axis + 2) + 2 * window.before[axis] - window.extent(axis);
    if (room < 0 || room / window.stride[axis] + 1 != y.shape(axis + 2)) return false;
  }
  return true;
}

Array room_in_layout(const Spec& spec, bool channels_last) {
  return channels_last ? channels_last_array(spec, here()) : Array(spec, here());
}

/// Calls `convolve` with aligned arrays in that layout, which are copies where they must be.
template <class Convolve>
bool in_layout(bool channels_last, Convolution::Role wanted, const std::array<Array, 3>& given,
               const Convolve& convolve) {
  std::array<Array, 3> arrays = given;
  for (Array& x : arrays) {
    if ((channels_last ? is_channels_last(x) : x.is_contiguous()) && is_aligned(x)) continue;
    const Array before = std::exchange(x, room_in_layout(x.spec(), channels_last));
    if (&x != &arrays[wanted]) kernels().copy(before, x);
  }
  if (!convolve(arrays)) return false;
  if (arrays[wanted].data() != given[wanted].data()) kernels().copy(arrays[wanted], given[wanted]);
  return true;
}

/// Writes the padding out, where it differs between the ends.
bool convolve_by_library(Convolution how, std::array<Array, 3> arrays, bool channels_last) {
  const auto convolve = [&] {
    return in_layout(channels_last, how.wanted, arrays, [&](const std::array<Array, 3>& fit) {
      return library::convolve(how, fit, channels_last);
    });
  };
  const Array x = arrays[kInput];
  if (is_padded_alike(how.window, x, arrays[kOutput])) return convolve();
  Sliding& window = how.window;
  Shape shape = x.shape();
  for (int axis = 0; axis < window.size.rank(); ++axis) {
    shape[axis + 2] =
        (arrays[kOutput].shape(axis + 2) - 1) * window.stride[axis] + window.extent(axis);
  }
  arrays[kInput] = room_in_layout({shape, x.dtype()}, channels_last);
  kernels().fill(0, arrays[kInput]);
  Array reached = x;
  Array inside = arrays[kInput];
  for (int axis = 0; axis < window.size.rank(); ++axis) {
    const int64_t before = std::exchange(window.before[axis], 0);
    const int64_t length = std::clamp<int64_t>(shape[axis + 2] - before, 0, x.shape(axis + 2));
    reached = reached.slice(axis + 2, 0, length);
    inside = inside.slice(axis + 2, before, length);
  }
  if (how.wanted != kInput) kernels().copy(reached, inside);
  if (!convolve()) return false;
  if (how.wanted == kInput) {
    kernels().fill(0, x);
    kernels().copy(inside, reached);
  }
  return true;
}

void convolve(const Convolution& how, const std::array<Array, 3>& given, const Array* bias) {
  const Array& wanted = given[how.wanted];
  if (wanted.size() == 0) return;
  const Backend& on = kernels();
  const auto is_rearranged = [](const Array& x) {
    return !x.is_contiguous() && is_channels_last(x);
  };
  const bool channels_last = is_rearranged(given[kInput]) || is_rearranged(given[kOutput]);
  const bool is_done = std::ranges::count(given, 0, &Array::size) == 0 &&
                       ((channels_last && convolve_by_library(how, given, true)) ||
                        convolve_by_library(how, given, false));
  if (!is_done) {
    in_layout(false, how.wanted, given, [&](const std::array<Array, 3>& fit) {
      (is_half(wanted.dtype()) ? convolve_widened : convolve_by_patches)(on, how, fit, bias);
      return true;
    });
    return;
  }
  if (bias == nullptr) return;
  const Shape along_channels = Shape::filled(wanted.rank() - 1, 1).replace(0, bias->size());
  on.binary(BinaryOp::Add, wanted.dtype(), wanted, on.reshape(*bias, along_channels), wanted);
}

}  // namespace

void install(ConvolutionKernels& table) {
  table.convolve.function = convolve;
  table.extract_patches.function = extract_patches;
  table.sum_patches.function = sum_patches;
}

}  // namespace umiak::cuda
