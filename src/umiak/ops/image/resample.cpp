#include "umiak/ops/image/resample.h"

#include <cmath>
#include <numeric>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// `filter`, which reads `size` positions, with its rows and columns exchanged.
Filter transposed(const Filter& filter, int64_t size) {
  Filter result{std::vector<int64_t>(static_cast<size_t>(size) + 1), filter.taps};
  for (const Tap& tap : filter.taps) ++result.starts[static_cast<size_t>(tap.position) + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  std::vector<int64_t> next = result.starts;
  for (int64_t i = 0; i < filter.size(); ++i) {
    for (const Tap& tap : filter.row(i)) {
      result.taps[static_cast<size_t>(next[static_cast<size_t>(tap.position)]++)] = {i, tap.weight};
    }
  }
  return result;
}

struct Resample {
  static constexpr std::string_view name = "resample";
  static constexpr bool needs_values = true;
  int axis;
  Filter filter;

  Spec infer(const Tensor& x) const { return {x.shape().replace(axis, filter.size()), x.dtype()}; }
  void run(const Backend& on, const Array& x, const Array& out) const {
    on.resample(x, axis, filter, out);
  }
  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {call(Resample{axis, transposed(filter, saved.spec(0).shape[axis])}, grad)};
  }
};

double triangle(double distance) { return std::max(1 - std::abs(distance), 0.0); }

/// Keys' cubic convolution kernel, whose slope at a distance of 1 is `a`.
double cubic(double distance, double a) {
  const double d = std::abs(distance);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

/// The filters that take an axis from `size` positions to `count`, which lie `step` apart.
struct Resizing {
  int64_t size;
  int64_t count;
  double step;

  Filter nearest() const {
    Filter filter;
    for (int64_t i = 0; i < count; ++i) {
      // Paddle's choice of pixel follows from rounding in float32.
      const auto position = static_cast<int64_t>(static_cast<float>(step) * static_cast<float>(i));
      filter.taps.push_back({std::min(position, size - 1), 1});
      filter.end_row();
    }
    return filter;
  }

  /// Result i lies at `(i + shift) * step - shift`, and the image's edge goes on beyond it.
  Filter interpolating(bool is_cubic, double shift) const {
    const int64_t radius = is_cubic ? 2 : 1;
    Filter filter;
    for (int64_t i = 0; i < count; ++i) {
      const double centre = (static_cast<double>(i) + shift) * step - shift;
      const auto below = static_cast<int64_t>(std::floor(centre));
      for (int64_t j = below - radius + 1; j <= below + radius; ++j) {
        const double distance = static_cast<double>(j) - centre;
        const double weight = is_cubic ? cubic(distance, -0.75) : triangle(distance);
        if (weight != 0) filter.taps.push_back({std::clamp<int64_t>(j, 0, size - 1), weight});
      }
      filter.end_row();
    }
    return filter;
  }

  /// The filter stretches with the step, and the weights inside the image sum to one.
  Filter antialiasing(bool is_cubic) const {
    const double stretch = std::max(step, 1.0);
    const double radius = (is_cubic ? 2 : 1) * stretch;
    Filter filter;
    for (int64_t i = 0; i < count; ++i) {
      const double centre = (static_cast<double>(i) + 0.5) * step;
      const int64_t end = std::min<int64_t>(std::llround(centre + radius), size);
      double total = 0;
      for (int64_t j = std::max<int64_t>(std::llround(centre - radius), 0); j < end; ++j) {
        const double distance = (static_cast<double>(j) + 0.5 - centre) / stretch;
        filter.taps.push_back({j, is_cubic ? cubic(distance, -0.5) : triangle(distance)});
        total += filter.taps.back().weight;
      }
      for (Tap& tap : std::span(filter.taps).subspan(static_cast<size_t>(filter.starts.back()))) {
        tap.weight /= total;
      }
      filter.end_row();
    }
    return filter;
  }

  Filter averaging() const {
    Filter filter;
    for (const Interval& share : even_shares(size, count)) {
      add_box(filter, share, 1 / static_cast<double>(share.length()));
    }
    return filter;
  }
};

struct Interpolate : ResizeOptions {
  static constexpr std::string_view name = "interpolate";
  static constexpr Check kCheck{name};

  double factor(int axis) const {
    return factors[factors.size() == 1 ? 0 : static_cast<size_t>(axis)];
  }

  Shape resized(const Shape& from) const {
    if (!sizes.empty()) return sizes;
    Shape to = from;
    for (int axis = 0; axis < from.rank(); ++axis) {
      if (from[axis] == kUnknown) continue;
      const double size = static_cast<double>(from[axis]) * factor(axis);
      kCheck.value(size >= 1 && size < 0x1p31, "cannot scale a size of ", from[axis], " by ",
                   factor(axis));
      to[axis] = static_cast<int64_t>(size);
    }
    return to;
  }

  Spec infer(const Tensor& x) const {
    const Shape from = format.sizes(kCheck, x);
    kCheck.value(!from.contains(0), "needs an input with pixels, got shape ", x.shape());
    kCheck.type(is_floating(x.dtype()) || (is_integer(x.dtype()) && mode == Interpolation::Nearest),
                "needs a floating dtype, or integers with mode 'nearest', got ", x.dtype());
    return {format.shape(x.shape(0), format.channels(x), resized(from)), x.dtype()};
  }

  double step(int axis, double size, double count) const {
    // Paddle's bilinear and bicubic modes place a single pixel at the image's start.
    if (count == 1 && (align_corners || (format.rank == 2 && !antialias))) return 0;
    if (align_corners) return (size - 1) / (count - 1);
    return factors.empty() || recompute_factors ? size / count : 1 / factor(axis);
  }

  Filter filter(const Resizing& resizing) const {
    if (mode == Interpolation::Nearest) return resizing.nearest();
    if (mode == Interpolation::Area) return resizing.averaging();
    const bool is_cubic = mode == Interpolation::Cubic;
    if (antialias) return resizing.antialiasing(is_cubic);
    return resizing.interpolating(is_cubic, !align_corners && (half_pixel || is_cubic) ? 0.5 : 0);
  }

  Tensor expand(const Tensor& x) const {
    const Shape from = format.sizes(kCheck, x);
    const Shape to = resized(from);
    if (from == to) return clone(x);
    std::vector<Filter> filters;
    for (int axis = 0; axis < from.rank(); ++axis) {
      const double apart =
          step(axis, static_cast<double>(from[axis]), static_cast<double>(to[axis]));
      filters.push_back(filter({from[axis], to[axis], apart}));
    }
    if (is_floating(x.dtype())) return resample(kCheck, x, format, std::move(filters));

    Tensor picked = x;
    for (int axis = 0; axis < from.rank(); ++axis) {
      const Array index({{to[axis]}, DType::Int64}, Place{});
      std::ranges::transform(filters[static_cast<size_t>(axis)].taps, index.data<int64_t>(),
                             &Tap::position);
      picked = index_select(picked, Tensor(index), format.first_axis() + axis);
    }
    return picked;
  }
};

}  // namespace

Tensor resample(const Check& check, const Tensor& x, ImageFormat format,
                std::vector<Filter> filters) {
  Shape to;
  for (const Filter& filter : filters) to.push_back(filter.size());
  // The last axis is filtered element by element, so its turn is when the image is smallest.
  const bool shrinks = element_count(to) < element_count(format.sizes(check, x));
  Tensor result = widen(check, x);
  for (int turn = 0; turn < format.rank; ++turn) {
    const int axis = shrinks ? turn : format.rank - 1 - turn;
    result =
        call(Resample{format.first_axis() + axis, std::move(filters[static_cast<size_t>(axis)])},
             result);
  }
  return cast(result, x.dtype());
}

Intervals even_shares(int64_t size, int64_t count) {
  Intervals shares;
  for (int64_t i = 0; i < count; ++i)
    shares.push_back({i * size / count, ((i + 1) * size + count - 1) / count});
  return shares;
}

void add_box(Filter& filter, Interval interval, double weight) {
  for (int64_t i = interval.begin; i < interval.end; ++i) filter.taps.push_back({i, weight});
  filter.end_row();
}

Tensor interpolate(const Tensor& x, ResizeOptions options) {
  const Check check{Interpolate::name};
  const int rank = options.format.rank;
  const bool blends = options.mode == Interpolation::Linear || options.mode == Interpolation::Cubic;
  check.value(options.sizes.empty() != options.factors.empty(),
              "needs either size or scale_factor");
  check.value(blends || !options.align_corners, "align_corners needs a linear or cubic mode");
  check.value(blends || !options.antialias, "antialias needs a linear or cubic mode");
  if (!options.sizes.empty()) {
    check.value(!options.recompute_factors, "recompute_scale_factor needs a scale_factor");
    options.sizes = per_axis(check, "size", options.sizes, rank, 1);
  }
  check.value(options.factors.size() <= 1 || std::ssize(options.factors) == rank,
              "scale_factor needs one number or one for each of ", rank, " axes, got ",
              options.factors.size());
  for (const double factor : options.factors) {
    check.value(factor > 0, "scale_factor must be positive, got ", factor);
  }
  return call(Interpolate{std::move(options)}, x);
}

}  // namespace umiak
