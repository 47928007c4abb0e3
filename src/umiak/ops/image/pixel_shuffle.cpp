#include "umiak/ops/image/pixel_shuffle.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

/// Splits the axes of [n, c, height, width] into factors, puts those in another order, and merges
/// them into an image again.
struct Shuffle {
  struct Plan {
    Shape factors;
    Dims order;
    Shape result;
  };

  std::string_view name;
  ImageFormat format;
  int64_t factor;
  Plan (*plan)(const Shuffle& op, int64_t n, int64_t c, int64_t height, int64_t width);
  UMIAK_FIELDS(name, format, factor, plan)

  int64_t part(std::string_view what, int64_t size, int64_t parts) const {
    if (size == kUnknown) return kUnknown;
    Check{name}.value(size % parts == 0, what, " of ", size, " does not divide by ", parts);
    return size / parts;
  }
  int64_t times(int64_t size) const { return element_count({size, factor}); }

  Plan plan_for(const Tensor& x) const {
    per_axis({name}, "the factor", {factor}, 1, 1);
    const Shape sizes = format.sizes({name}, x);
    return plan(*this, x.shape(0), format.channels(x), sizes[0], sizes[1]);
  }

  Spec infer(const Tensor& x) const {
    const Shape result = plan_for(x).result;
    return {format.shape(result[0], result[1], result.slice(2, 4)), x.dtype()};
  }

  Tensor expand(const Tensor& x) const {
    const auto [factors, order, result] = plan_for(x);
    const Tensor moved = clone(transpose(reshape(format.channels_first(x), factors), order));
    return format.restore(reshape(moved, result));
  }
};

Shuffle::Plan to_pixels(const Shuffle& op, int64_t n, int64_t c, int64_t height, int64_t width) {
  const int64_t kept = op.part("a channel count", c, op.factor * op.factor);
  return {{n, kept, op.factor, op.factor, height, width},
          {0, 1, 4, 2, 5, 3},
          {n, kept, op.times(height), op.times(width)}};
}

Shuffle::Plan to_channels(const Shuffle& op, int64_t n, int64_t c, int64_t height, int64_t width) {
  const int64_t rows = op.part("a height", height, op.factor);
  const int64_t columns = op.part("a width", width, op.factor);
  return {{n, c, rows, op.factor, columns, op.factor},
          {0, 1, 3, 5, 2, 4},
          {n, op.times(op.times(c)), rows, columns}};
}

Shuffle::Plan interleaved(const Shuffle& op, int64_t n, int64_t c, int64_t height, int64_t width) {
  return {{n, op.factor, op.part("a channel count", c, op.factor), height, width},
          {0, 2, 1, 3, 4},
          {n, c, height, width}};
}

}  // namespace

Tensor pixel_shuffle(const Tensor& x, int64_t factor, ImageFormat format) {
  return call(Shuffle{"pixel_shuffle", format, factor, to_pixels}, x);
}

Tensor pixel_unshuffle(const Tensor& x, int64_t factor, ImageFormat format) {
  return call(Shuffle{"pixel_unshuffle", format, factor, to_channels}, x);
}

Tensor channel_shuffle(const Tensor& x, int64_t groups, ImageFormat format) {
  return call(Shuffle{"channel_shuffle", format, groups, interleaved}, x);
}

}  // namespace umiak
