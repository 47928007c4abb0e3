// Operators that lay the same few boxes over each cell of a feature map.

#include <cmath>

#include "umiak/named_ops/boxes.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

/// A width and a height.
using Extent = std::array<double, 2>;

/// The corners of some boxes, from a cell's centre.
struct Pattern {
  void add(double width, double height, Extent centre = {}) {
    corners.insert(corners.end(), {centre[0] - width / 2, centre[1] - height / 2,
                                   centre[0] + width / 2, centre[1] + height / 2});
  }

  std::vector<double> corners;
};

std::vector<double> reals_or_none(Op op, std::string_view name) {
  return op.has_attribute(name) ? op.reals(name) : std::vector<double>();
}

Extent extent_of(Op op, std::string_view slot) {
  const Shape sizes = ImageFormat().sizes(op.check, op.dense(slot));
  return {static_cast<double>(sizes[1]), static_cast<double>(sizes[0])};
}

/// [height, width, boxes, 4] in float64. The first cell has its centre at `first`.
Tensor lay_out(Op op, const Pattern& pattern, Extent first, Extent step) {
  const Shape sizes = ImageFormat().sizes(op.check, op.dense("Input"));
  if (op.is_rehearsal() && sizes.contains(kUnknown))
    return stand_in({{sizes[0], sizes[1], std::ssize(pattern.corners) / 4, 4}, DType::Float64});
  const Extent cells = extent_of(op, "Input");
  const auto centres = [&](size_t axis) {
    return arange(0, cells[axis], 1, DType::Float64) * step[axis] + first[axis];
  };
  const Tensors grid = meshgrid(Tensors{centres(1), centres(0)});
  return unsqueeze(stack(Tensors{grid[1], grid[0], grid[1], grid[0]}, 2), {2}) +
         real_tensor(pattern.corners, {-1, 4}, DType::Float64);
}

Tensors with_variances(Op op, const Tensor& boxes) {
  const DType dtype = op.dense("Input").dtype();
  // No size that is unknown, of the map or of the image, may have entered the numbers.
  const bool is_open =
      boxes.shape().contains(kUnknown) ||
      (op.has_input("Image") && op.dense("Image").shape().erase(0).contains(kUnknown));
  if (is_open) return {stand_in({boxes.shape(), dtype}), stand_in({boxes.shape(), dtype})};
  return {cast(boxes, dtype),
          expand(real_tensor(op.reals("variances"), {4}, dtype), boxes.shape())};
}

Extent prior_step(Op op) {
  const Extent given{op.real("step_w", 0), op.real("step_h", 0)};
  if (given[0] != 0 && given[1] != 0) return given;
  const Extent image = extent_of(op, "Image");
  const Extent cells = extent_of(op, "Input");
  return {image[0] / cells[0], image[1] / cells[1]};
}

/// In shares of the image.
Tensor lay_out_priors(Op op, const Pattern& pattern) {
  const Extent step = prior_step(op);
  const double offset = op.real("offset", 0.5);
  const Tensor boxes = lay_out(op, pattern, {offset * step[0], offset * step[1]}, step) /
                       tile(real_tensor(extent_of(op, "Image"), {2}, DType::Float64), {2});
  return op.flag("clip", true) ? clip(boxes, 0, 1) : boxes;
}

Tensors priors(Op op) {
  std::vector<double> ratios{1};
  for (const double ratio : reals_or_none(op, "aspect_ratios")) {
    if (std::ranges::any_of(ratios, [&](double known) { return std::abs(known - ratio) < 1e-6; }))
      continue;
    ratios.push_back(ratio);
    if (op.flag("flip", true)) ratios.push_back(1 / ratio);
  }
  const std::vector<double> least = op.reals("min_sizes");
  const std::vector<double> most = reals_or_none(op, "max_sizes");
  op.check.value(most.empty() || most.size() == least.size(),
                 "needs a max_size for each min_size, or none");
  // The larger square follows the smaller one, or all of its shapes.
  const size_t before_larger =
      op.flag("min_max_aspect_ratios_order", false) ? 0 : ratios.size() - 1;
  Pattern pattern;
  for (size_t i = 0; i < least.size(); ++i) {
    for (size_t j = 0; j < ratios.size(); ++j) {
      pattern.add(least[i] * std::sqrt(ratios[j]), least[i] / std::sqrt(ratios[j]));
      if (j == before_larger && !most.empty())
        pattern.add(std::sqrt(least[i] * most[i]), std::sqrt(least[i] * most[i]));
    }
  }
  return with_variances(op, lay_out_priors(op, pattern));
}

/// Each box is repeated on a finer grid within the cell, whose spacing is a whole number.
Tensors dense_priors(Op op) {
  constexpr int64_t kDensest = 64;
  const std::vector<double> sizes = op.reals("fixed_sizes");
  const std::vector<int64_t> densities = op.integers("densities");
  op.check.value(sizes.size() == densities.size(), "needs a density for each size");
  const Extent step = prior_step(op);
  const double cell = std::floor((step[0] + step[1]) / 2);
  Pattern pattern;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const int64_t density = densities[i];
    op.check.value(density > 0 && density <= kDensest, "a density must be from 1 to ", kDensest);
    const double apart = std::floor(cell / static_cast<double>(density));
    const auto place = [&](int64_t n) { return (static_cast<double>(n) + 0.5) * apart - cell / 2; };
    for (const double ratio : op.reals("fixed_ratios")) {
      for (int64_t n = 0; n < density * density; ++n)
        pattern.add(sizes[i] * std::sqrt(ratio), sizes[i] / std::sqrt(ratio),
                    {place(n % density), place(n / density)});
    }
  }
  const Tensors corners = split(lay_out_priors(op, pattern), 2, 3);
  const Tensor boxes = concat(Tensors{maximum(corners[0], 0), minimum(corners[1], 1)}, 3);
  return with_variances(op, op.flag("flatten_to_2d", false) ? flatten(boxes, 0, 2) : boxes);
}

/// In pixels, with the last one included.
Tensors anchors(Op op) {
  const std::vector<double> step = op.reals("stride");
  op.check.value(step.size() == 2, "needs two strides, got ", step.size());
  Pattern pattern;
  for (const double ratio : op.reals("aspect_ratios")) {
    const double width = std::round(std::sqrt(step[0] * step[1] / ratio));
    for (const double size : op.reals("anchor_sizes"))
      pattern.add(size / step[0] * width - 1, size / step[1] * std::round(width * ratio) - 1);
  }
  const double offset = op.real("offset", 0.5);
  return with_variances(op, lay_out(op, pattern, {offset * (step[0] - 1), offset * (step[1] - 1)},
                                    {step[0], step[1]}));
}

}  // namespace

void register_anchors() {
  constexpr LodRule kNone = LodRule::None;
  register_operator({"prior_box", "Input Image", "Boxes Variances",
                     "min_sizes max_sizes aspect_ratios variances flip clip step_w step_h offset "
                     "min_max_aspect_ratios_order",
                     priors, kNone});
  register_operator(
      {"density_prior_box", "Input Image", "Boxes Variances",
       "fixed_sizes fixed_ratios densities variances clip flatten_to_2d step_w step_h offset",
       dense_priors, kNone});
  register_operator({"anchor_generator", "Input", "Anchors Variances",
                     "anchor_sizes aspect_ratios variances stride offset", anchors, kNone});
}

}  // namespace umiak::operators
