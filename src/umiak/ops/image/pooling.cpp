#include "umiak/ops/image/pooling.h"

#include <limits>

#include "umiak/dispatch/call.h"
#include "umiak/kernels/gpu_kernels.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/image/resample.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// The maxima of [n, c, ...] in boxes, and their positions.
struct BoxMaxima {
  static constexpr std::string_view name = "max_pool";
  static constexpr bool needs_values = true;
  static constexpr Keep keep = Keep::outputs();
  std::vector<Intervals> axes;
  /// Whether x is a view of the user's channels-last image.
  bool channels_last;

  Specs infer(const Tensor& x) const {
    Check{name}.value(
        element_count(x.shape().slice(2, x.rank())) <= std::numeric_limits<int32_t>::max(),
        "needs channels of fewer than 2^31 elements, got shape ", x.shape());
    Shape shape = x.shape().slice(0, 2);
    for (const Intervals& intervals : axes) shape.push_back(std::ssize(intervals));
    return {{shape, x.dtype()}, {shape, DType::Int32}};
  }

  Array room_like(const Array& x, const Spec& spec) const {
    if (x.storage()->hides_layout()) return hidden_channels_last(spec, x.place());
    if (x.place().is_gpu() && channels_last) return channels_last_array(spec, x.place());
    return {spec, default_place()};
  }

  Arrays make(const Backend& on, const Array& x) const {
    const Specs specs = infer(Tensor(x));
    Arrays outs{room_like(x, specs[0]), room_like(x, specs[1])};
    on.max_pool(x, axes, outs[0], outs[1]);
    return outs;
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Shape& shape = saved.spec(0).shape;
    if (grad.place().is_gpu() && !grad_enabled()) {
      const Array places = saved.output(1).laid_out();
      const Array out = room_like(places, saved.spec(0));
      gpu_kernels().max_pool_grad(grad.laid_out(), places, axes, out);
      return {Tensor(out)};
    }
    const Tensor positions = flatten(saved.output(1), 2);
    Tensor values = flatten(grad, 2);
    const auto has_empty = [](const Intervals& axis) {
      return std::ranges::count(axis, 0, &Interval::length) > 0;
    };
    if (std::ranges::any_of(axes, has_empty)) values = where(less_than(positions, 0), 0, values);
    const Shape flat{shape[0], shape[1], element_count(shape.slice(2, shape.rank()))};
    return {reshape(add_along_axis(flat, positions, values, 2), shape)};
  }
};

struct PoolBase : PoolOptions {
  explicit PoolBase(const PoolOptions& options) : PoolOptions(options), name(op) {
    const Check check{name};
    if (adaptive.empty()) {
      windows = windows.checked(check, format.rank);
      check.value(std::ranges::count(windows.dilation, 1) == windows.dilation.rank(),
                  "takes no dilation, got ", windows.dilation);
      return;
    }
    Dims stated = adaptive;
    std::ranges::replace(stated, kUnknown, 1);
    per_axis(check, "output_size", stated, format.rank, 1);
    if (adaptive.rank() == 1) adaptive = Dims::filled(format.rank, adaptive[0]);
  }

  Shape counts(const Shape& sizes) const {
    if (adaptive.empty()) return windows.counts({name}, sizes);
    Shape counts = adaptive;
    for (int axis = 0; axis < sizes.rank(); ++axis) {
      if (counts[axis] == kUnknown) counts[axis] = sizes[axis];
    }
    return counts;
  }

  Spec pooled(const Tensor& x) const {
    const Check check{name};
    const Shape sizes = format.sizes(check, x);
    check_floating(check, x);
    check.value(!sizes.contains(0), "needs an input with pixels, got shape ", x.shape());
    return {format.shape(x.shape(0), format.channels(x), counts(sizes)), x.dtype()};
  }

  /// What each window on `axis` covers of the image, or of the image and its padding.
  Intervals intervals(const Shape& sizes, int axis, bool with_padding = false) const {
    const int64_t count = counts(sizes)[axis];
    if (!adaptive.empty()) return even_shares(sizes[axis], count);
    const int64_t before = windows.fitted(sizes).before[axis];
    // Paddle takes the padding after the image to be as wide as that before it.
    const int64_t margin = with_padding ? before : 0;
    const auto inside = [&](int64_t i) { return std::clamp(i, -margin, sizes[axis] + margin); };
    Intervals all;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t begin = i * windows.stride[axis] - before;
      all.push_back({inside(begin), inside(begin + windows.size[axis])});
    }
    return all;
  }

  std::string_view name;
};

struct MaxPool : PoolBase {
  using PoolBase::PoolBase;

  Specs infer(const Tensor& x) const {
    const Spec spec = pooled(x);
    return {spec, {spec.shape, DType::Int32}};
  }

  Tensors expand(const Tensor& x) const {
    const Tensors found = call(BoxMaxima{pooling_boxes(x, *this), format.channels_last},
                               widen_on_cpu({name}, format.channels_first(x)));
    return {format.restore(cast(found[0], x.dtype())), format.restore(found[1])};
  }
};

struct AvgPool : PoolBase {
  bool exclusive;
  /// Zero if the window's elements are counted.
  double divisor;
  UMIAK_FIELDS_AFTER(PoolBase, exclusive, divisor)

  Spec infer(const Tensor& x) const { return pooled(x); }

  Tensor expand(const Tensor& x) const {
    const Shape sizes = format.sizes({name}, x);
    if (element_count(adaptive) == 1 && !adaptive.empty()) {
      Dims axes;
      for (int axis = 0; axis < sizes.rank(); ++axis) axes.push_back(format.first_axis() + axis);
      return mean(x, axes, true);
    }
    std::vector<Filter> filters;
    for (int axis = 0; axis < sizes.rank(); ++axis) {
      const Intervals read = intervals(sizes, axis);
      const Intervals counted = intervals(sizes, axis, !exclusive);
      const double stated = axis == 0 ? divisor : 1;
      Filter& filter = filters.emplace_back();
      for (size_t i = 0; i < read.size(); ++i) {
        add_box(filter, read[i],
                1 / (divisor > 0 ? stated : static_cast<double>(counted[i].length())));
      }
    }
    return resample({name}, x, format, std::move(filters));
  }
};

struct MaxUnpool : PoolBase {
  Dims stated;
  UMIAK_FIELDS_AFTER(PoolBase, stated)

  Shape sizes_for(const Tensor& x) const {
    const Shape counts = format.sizes({name}, x);
    return stated.empty() ? windows.reach({name}, counts) : stated;
  }

  Spec infer(const Tensor& x, const Tensor& positions) const {
    const Check check{name};
    const Shape sizes = sizes_for(x);
    check_index_dtype(check, positions);
    check.value(agree(x.shape(), positions.shape()), "needs indices of the input's shape ",
                x.shape(), ", got ", positions.shape());
    return {format.shape(x.shape(0), format.channels(x), sizes), x.dtype()};
  }

  Tensor expand(const Tensor& x, const Tensor& positions) const {
    const Shape sizes = sizes_for(x);
    const Tensor values = flatten(format.channels_first(x), 2);
    const Tensors indices =
        along_axis(flatten(format.channels_first(positions), 2), 2, values.shape());
    const Tensor blank = zeros({values.shape().replace(2, element_count(sizes)), x.dtype()});
    const Tensor filled =
        scatter_at({.op = name, .wraps = false}, blank, indices, values, Combine::Assign);
    return format.restore(reshape(filled, values.shape().splice(2, 3, sizes)));
  }
};

}  // namespace

std::vector<Intervals> pooling_boxes(const Tensor& x, const PoolOptions& options) {
  const PoolBase pool(options);
  const Shape sizes = options.format.sizes({options.op}, x);
  std::vector<Intervals> axes;
  for (int axis = 0; axis < sizes.rank(); ++axis) axes.push_back(pool.intervals(sizes, axis));
  return axes;
}

Tensors max_pool(const Tensor& x, const PoolOptions& options) { return call(MaxPool(options), x); }

Tensor avg_pool(const Tensor& x, const PoolOptions& options, bool exclusive,
                std::optional<double> divisor) {
  if (divisor) {
    Check{options.op}.value(*divisor > 0, "divisor_override must be positive, got ", *divisor);
  }
  return call(AvgPool{PoolBase(options), exclusive, divisor.value_or(0)}, x);
}

Tensor max_unpool(const Tensor& x, const Tensor& positions, const PoolOptions& options,
                  const Dims& sizes) {
  const Dims stated =
      sizes.empty() ? sizes : per_axis({options.op}, "output_size", sizes, options.format.rank, 1);
  return call(MaxUnpool{PoolBase(options), stated}, x, positions);
}

}  // namespace umiak
