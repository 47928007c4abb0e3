#include "umiak/ops/grid_sample.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation.h"
#include "umiak/ops/gather.h"
#include "umiak/ops/matmul.h"
#include "umiak/ops/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// One pixel that goes into each sample: its row in a table of all pixels, if it is inside.
struct Neighbour {
  Tensor row;
  Tensor inside;
  Operand weight;
};

/// `x` as [n, points, c] at `coordinates`, which are [n, points] for each spatial axis and count
/// pixels. Outside there are zeros.
Tensor sample(const Tensor& x, TensorList coordinates, bool nearest) {
  const int64_t channels = x.shape(1);
  const int64_t pixels = element_count(x.shape().erase(1));
  const Tensor table = concat(Tensors{reshape(moveaxis(x, {1}, {-1}), {pixels, channels}),
                                      zeros({{1, channels}, x.dtype()})},
                              0);

  std::vector<Neighbour> neighbours{
      {unsqueeze(arange(0, x.shape(0), 1, DType::Int64), {1}), ones({{}, DType::Bool}), 1}};
  for (int axis = 2; const Tensor& coordinate : coordinates) {
    const int64_t size = x.shape(axis++);
    std::vector<Neighbour> next;
    const auto add = [&](const Tensor& position, const Tensor& weight) {
      const Tensor inside = logical_and(greater_equal(position, 0), less_than(position, size));
      const Tensor index = cast(where(inside, position, 0), DType::Int64);
      for (const Neighbour& so_far : neighbours) {
        next.push_back({so_far.row * size + index, logical_and(so_far.inside, inside),
                        weight.defined() ? weight * so_far.weight : so_far.weight});
      }
    };
    if (nearest) {
      add(round(coordinate.detach()), {});
    } else {
      const Tensor below = floor(coordinate.detach());
      const Tensor fraction = coordinate - below;
      add(below, 1 - fraction);
      add(below + 1, fraction);
    }
    neighbours = std::move(next);
  }

  Tensor total;
  for (const auto& [row, inside, weight] : neighbours) {
    Tensor term = gather_at({"grid_sample"}, table, Tensors{where(inside, row, pixels)});
    if (weight.is_tensor()) term = term * unsqueeze(weight.tensor(), {2});
    total = total.defined() ? total + term : term;
  }
  return total;
}

/// The position of `coordinate` in a mirror cabinet between `low` and `low + width`.
Tensor reflect(const Tensor& coordinate, double low, double width) {
  if (width == 0) return coordinate * 0;
  const Tensor phase = remainder(abs(coordinate - low), 2 * width);
  return minimum(phase, 2 * width - phase) + low;
}

struct GridSample : SampleOptions {
  static constexpr std::string_view name = "grid_sample";

  Attributes attributes() const {
    constexpr std::array kOutsides{"zeros", "border", "reflection"};
    return {{"mode", std::string(nearest ? "nearest" : "bilinear")},
            {"padding_mode", std::string(kOutsides[static_cast<size_t>(outside)])},
            {"align_corners", Scalar(align_corners)}};
  }

  static Spec infer(const Tensor& x, const Tensor& grid) {
    const Check check{name};
    check_floating(check, x);
    check_same_dtype(check, x, grid);
    const int rank = x.rank();
    check.value(rank == 4 || rank == 5, "needs an input of rank 4 or 5, got shape ", x.shape());
    check.value(grid.rank() == rank && agree(grid.shape(0), x.shape(0)) &&
                    agree(grid.shape().back(), rank - 2),
                "an input of shape ", x.shape(), " needs a grid of its rank and batch, with ",
                rank - 2, " coordinates on the last axis, got ", grid.shape());
    return {grid.shape().erase(rank - 1).insert(1, x.shape(1)), x.dtype()};
  }

  Tensor in_pixels(const Tensor& normalised, double size) const {
    const double low = align_corners ? 0 : -0.5;
    const double width = align_corners ? size - 1 : size;
    // Far coordinates are brought near, where they read the same, before they can overflow. Mirror
    // images repeat at this distance, and without them it is outside any image.
    constexpr double kPeriod = 4;
    const Tensor near = outside == Outside::Reflection
                            ? normalised - trunc(normalised.detach() / kPeriod) * kPeriod
                            : clip(normalised, -kPeriod, kPeriod);
    Tensor coordinate = (near + 1) * (width / 2) + low;
    if (outside == Outside::Zeros) return coordinate;
    if (outside == Outside::Reflection) coordinate = reflect(coordinate, low, width);
    // From an edge pixel's centre outwards there is no slope, and no neighbour to give one.
    const double last = std::max(size - 1, 0.0);
    const Tensor inside = logical_and(greater_than(coordinate, 0), less_than(coordinate, last));
    return where(inside, coordinate, clip(coordinate.detach(), 0, last));
  }

  Tensor expand(const Tensor& x, const Tensor& grid) const {
    const Tensors normalised = unstack(flatten(widen({name}, grid), 1, -2), 2);
    Tensors coordinates;
    for (int axis = 2; axis < x.rank(); ++axis) {
      coordinates.push_back(in_pixels(normalised[static_cast<size_t>(x.rank() - 1 - axis)],
                                      static_cast<double>(x.shape(axis))));
    }
    if (nearest && ties_outward) {
      for (Tensor& coordinate : coordinates) coordinate = trunc(coordinate * 2) - trunc(coordinate);
    }
    const Tensor samples = cast(sample(widen({name}, x), coordinates, nearest), x.dtype());
    return reshape(contiguous(swapaxes(samples, 1, 2)), infer(x, grid).shape);
  }
};

struct AffineGrid {
  static constexpr std::string_view name = "affine_grid";
  Shape sizes;
  int64_t batch;
  bool align_corners;

  Attributes attributes() const {
    return {{"batch", batch}, {"sizes", sizes}, {"align_corners", Scalar(align_corners)}};
  }

  Spec infer(const Tensor& theta) const {
    const Check check{name};
    const int rank = sizes.rank();
    check_floating(check, theta);
    check.value(agree(theta.shape(), {kUnknown, rank, rank + 1}), "needs a theta of shape [batch, ",
                rank, ", ", rank + 1, "], got ", theta.shape());
    return {sizes.insert(rank, rank).insert(0, theta.shape(0)), theta.dtype()};
  }

  Tensor expand(const Tensor& theta) const {
    Check{name}.value(agree(batch, theta.shape(0)), "out_shape has a batch of ", batch,
                      ", and theta of ", theta.shape(0));
    const DType dtype = compute_dtype(theta.dtype());
    Tensors lines;
    for (const int64_t size : sizes) {
      const double last = align_corners && size > 1 ? 1 : 1 - 1 / static_cast<double>(size);
      lines.push_back(linspace(-last, last, size, dtype));
    }
    Tensors coordinates = meshgrid(lines);
    std::ranges::reverse(coordinates);
    coordinates.push_back(ones({sizes, dtype}));
    const Tensor points = flatten(stack(coordinates, -1), 0, -2);
    return cast(reshape(matmul(points, cast(theta, dtype), false, true), infer(theta).shape),
                theta.dtype());
  }
};

struct DeformConv {
  static constexpr std::string_view name = "deform_conv2d";
  static constexpr Check kCheck{name};
  Windows windows;
  int64_t offset_groups;
  int64_t groups;

  Attributes attributes() const { return windows.attributes(); }

  Spec infer(const Tensor& x, const Tensor& offset, const Tensor& weight, TensorList mask) const {
    const Shape counts = windows.counts(kCheck, ImageFormat().sizes(kCheck, x));
    check_floating(kCheck, x);
    check_same_dtype(kCheck, x, weight);
    const auto divides = [](int64_t size, int64_t parts) {
      return parts > 0 && (size == kUnknown || size % parts == 0);
    };
    kCheck.value(divides(weight.shape(0), groups) &&
                     agree(x.shape(1), element_count({weight.shape(1), groups})),
                 "a weight of shape ", weight.shape(), " in ", groups,
                 " groups does not fit an input of shape ", x.shape());
    kCheck.value(divides(x.shape(1), offset_groups), "cannot divide ", x.shape(1),
                 " channels into ", offset_groups, " deformable groups");
    const auto require = [&](std::string_view what, const Tensor& given, int64_t numbers) {
      const int64_t channels = element_count(windows.size.splice(0, 0, {offset_groups, numbers}));
      const Shape shape = counts.splice(0, 0, {x.shape(0), channels});
      check_same_dtype(kCheck, x, given);
      kCheck.value(agree(given.shape(), shape), "needs ", what, " of shape ", shape, ", got ",
                   given.shape());
    };
    require("an offset", offset, 2);
    for (const Tensor& scales : mask) require("a mask", scales, 1);
    return {counts.splice(0, 0, {x.shape(0), weight.shape(0)}), x.dtype()};
  }

  /// Where the windows' elements lie on `axis` before they move. It broadcasts to [the window's two
  /// axes, the result's two].
  Tensor regular(int axis, int64_t count, DType dtype) const {
    const auto along = [&](int at, int64_t size, int64_t step) {
      return reshape(arange(0, size, 1, dtype) * step, Shape::filled(4, 1).replace(at, size));
    };
    return along(axis, windows.size[axis], windows.dilation[axis]) +
           along(axis + 2, count, windows.stride[axis]) - windows.before[axis];
  }

  Tensor expand(const Tensor& x, const Tensor& offset, const Tensor& weight,
                TensorList mask) const {
    const Shape shape = infer(x, offset, weight, mask).shape;
    const int64_t images = shape[0] * offset_groups;
    const int64_t elements = element_count(windows.size);
    const int64_t positions = shape[2] * shape[3];
    Tensors coordinates =
        unstack(reshape(widen(kCheck, offset),
                        {images, windows.size[0], windows.size[1], 2, shape[2], shape[3]}),
                3);
    for (int axis = 0; Tensor& coordinate : coordinates) {
      coordinate = flatten(coordinate + regular(axis, shape[axis + 2], coordinate.dtype()), 1);
      // A whole pixel outside is where training starts from, and in Paddle it has no slope there.
      // Further out all is alike, and an infinite offset would make the weights NaN.
      const Tensor beyond =
          logical_or(less_equal(coordinate, -1), greater_equal(coordinate, x.shape(axis + 2)));
      coordinate = where(beyond, -2, coordinate);
      ++axis;
    }
    const Tensor parts =
        reshape(widen(kCheck, x), {images, x.shape(1) / offset_groups, x.shape(2), x.shape(3)});
    Tensor samples = sample(parts, coordinates, false);
    for (const Tensor& scales : mask) {
      samples = samples * reshape(widen(kCheck, scales), {images, elements * positions, 1});
    }
    const int64_t depth = weight.shape(1) * elements;
    const Tensor columns = reshape(swapaxes(samples, 1, 2), {shape[0], groups, depth, positions});
    const Tensor filters = reshape(widen(kCheck, weight), {groups, shape[1] / groups, depth});
    return cast(reshape(matmul(filters, columns), shape), x.dtype());
  }
};

}  // namespace

Tensor grid_sample(const Tensor& x, const Tensor& grid, const SampleOptions& options) {
  return call(GridSample{options}, x, grid);
}

Tensor affine_grid(const Tensor& theta, const Shape& shape, bool align_corners) {
  const Check check{AffineGrid::name};
  check.value(shape.rank() == 4 || shape.rank() == 5, "out_shape needs 4 or 5 sizes, got ", shape);
  const Shape sizes =
      per_axis(check, "out_shape", shape.slice(2, shape.rank()), shape.rank() - 2, 1);
  return call(AffineGrid{sizes, shape[0], align_corners}, theta);
}

Tensor deform_conv2d(const Tensor& x, const Tensor& offset, const Tensor& mask,
                     const Tensor& weight, const Tensor& bias, const Windows& windows,
                     int64_t offset_groups, int64_t groups) {
  const Check check{DeformConv::name};
  check.value(weight.rank() == 4, "needs a weight of rank 4, got shape ", weight.shape());
  Windows sized = windows;
  sized.size = weight.shape().slice(2, 4);
  const Tensor y = call(DeformConv{sized.checked(check, 2), offset_groups, groups}, x, offset,
                        weight, if_defined(mask));
  if (!bias.defined()) return y;
  check_same_dtype(check, x, bias);
  check.value(agree(bias.shape(), {y.shape(1)}), "needs a bias for each of ", y.shape(1),
              " channels, got shape ", bias.shape());
  return y + unsqueeze(bias, {1, 2});
}

}  // namespace umiak
