#include "umiak/ops/image/grid_sample.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// One pixel that goes into each sample: its row in a table of all pixels, if it is inside.
struct Neighbour {
  Tensor row;
  Tensor inside;
  Operand weight;
};

/// The position of `coordinate` in a mirror cabinet between `low` and `low + width`.
Tensor reflect(const Tensor& coordinate, double low, double width) {
  if (width == 0) return coordinate * 0;
  const Tensor phase = remainder(abs(coordinate - low), 2 * width);
  return minimum(phase, 2 * width - phase) + low;
}

struct GridSample : SampleOptions {
  static constexpr std::string_view name = "grid_sample";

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
    const Tensor samples = cast(sample_pixels(widen({name}, x), coordinates, nearest), x.dtype());
    return reshape(contiguous(swapaxes(samples, 1, 2)), infer(x, grid).shape);
  }
};

struct AffineGrid {
  static constexpr std::string_view name = "affine_grid";
  Shape output_shape;
  bool align_corners;
  UMIAK_FIELDS(output_shape, align_corners)

  Shape spatial() const { return output_shape.slice(2, output_shape.rank()); }

  Spec infer(const Tensor& theta) const {
    const Check check{name};
    const Shape sizes = spatial();
    const int rank = sizes.rank();
    check_floating(check, theta);
    check.value(agree(theta.shape(), {kUnknown, rank, rank + 1}), "needs a theta of shape [batch, ",
                rank, ", ", rank + 1, "], got ", theta.shape());
    return {sizes.insert(rank, rank).insert(0, theta.shape(0)), theta.dtype()};
  }

  Tensor expand(const Tensor& theta) const {
    const Shape sizes = spatial();
    const int64_t batch = output_shape[0];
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

}  // namespace

Tensor sample_pixels(const Tensor& x, TensorList coordinates, bool nearest) {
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

Tensor grid_sample(const Tensor& x, const Tensor& grid, const SampleOptions& options) {
  return call(GridSample{options}, x, grid);
}

Tensor affine_grid(const Tensor& theta, const Shape& shape, bool align_corners) {
  const Check check{AffineGrid::name};
  check.value(shape.rank() == 4 || shape.rank() == 5, "out_shape needs 4 or 5 sizes, got ", shape);
  per_axis(check, "out_shape", shape.slice(2, shape.rank()), shape.rank() - 2, 1);
  return call(AffineGrid{shape, align_corners}, theta);
}

}  // namespace umiak
