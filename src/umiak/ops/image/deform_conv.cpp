#include "umiak/ops/image/deform_conv.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/image/grid_sample.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

struct DeformConv {
  static constexpr std::string_view name = "deform_conv2d";
  static constexpr Check kCheck{name};
  Windows windows;
  int64_t offset_groups;
  int64_t groups;
  UMIAK_FIELDS(windows, offset_groups, groups)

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
    Tensor samples = sample_pixels(parts, coordinates, false);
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
