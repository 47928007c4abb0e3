// Resizing, sampling and rearranging images.

#include "bindings/ops/image.h"

#include <cctype>

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "bindings/machinery/loose.h"
#include "umiak/ops/computed/image.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/image/grid_sample.h"
#include "umiak/ops/image/pixel_shuffle.h"
#include "umiak/ops/image/resample.h"

namespace umiak::python {
namespace {

/// One real number or several.
struct Numbers {
  Reals values;
};

}  // namespace

template <>
struct Convert<Numbers> {
  static std::string type() { return "float | Sequence[float | Tensor] | Tensor"; }
  static Numbers from(nb::handle value, const Argument& argument) {
    const Tensor* tensor = as_tensor(value);
    const bool is_array =
        tensor != nullptr ? !tensor->is_symbol() && tensor->rank() > 0 : is_numpy_array(value);
    return {from_python<Reals>(is_array ? value.attr("tolist")() : nb::borrow(value), argument)};
  }
};

Padding Convert<Padding>::from(nb::handle value, const Argument& argument) {
  const Check check{argument.function};
  if (nb::isinstance<nb::str>(value)) {
    const std::string word = from_python<std::string>(value, argument);
    check.value(lower_case(word) == "same" || lower_case(word) == "valid",
                "padding must be numbers, 'SAME' or 'VALID', got '", word, "'");
    return {.same = lower_case(word) == "same"};
  }
  if (!is_sequence(value) || nb::len(value) == 0 || !is_sequence(value[0])) {
    return {from_python<Dims>(value, argument)};
  }
  Padding padding{{}, true};
  for (const nb::handle item : value) {
    const Dims pair = from_python<Dims>(item, argument);
    check.value(pair.rank() == 2, "nested padding must consist of pairs, got ", pair);
    for (const int64_t amount : pair) padding.amounts.push_back(amount);
  }
  return padding;
}

ImageFormat format_of(const Check& check, std::string data_format, int rank) {
  const std::string axes = std::array{"L", "HW", "DHW"}[static_cast<size_t>(rank - 1)];
  if (rank == 1) std::ranges::replace(data_format, 'W', 'L');
  const bool channels_last = lower_case(data_format) == lower_case("N" + axes + "C");
  check.value(channels_last || lower_case(data_format) == lower_case("NC" + axes),
              "data_format must be 'NC", axes, "' or 'N", axes, "C', got '", data_format, "'");
  return {rank, channels_last};
}

Windows windows_of(const Check& check, ImageFormat format, const Dims& size, const Dims& stride,
                   const Padding& padding, const Dims& dilation) {
  Dims amounts = padding.amounts;
  if (padding.paired) {
    const int first = 2 * format.first_axis();
    const int last = first + 2 * format.rank;
    check.value(amounts.rank() == 2 * format.rank + 4 &&
                    amounts.splice(first, last, {}) == Dims{0, 0, 0, 0},
                "nested padding needs a pair for each of ", format.rank + 2,
                " axes, with zeros for the batch and the channels");
    amounts = amounts.slice(first, last);
  }
  Windows windows{{size, stride, dilation, amounts}, amounts, padding.same};
  if (amounts.rank() == 2 * format.rank) {
    windows.before = windows.after = {};
    for (int axis = 0; axis < format.rank; ++axis) {
      windows.before.push_back(amounts[2 * axis]);
      windows.after.push_back(amounts[2 * axis + 1]);
    }
  }
  return windows;
}

namespace {

Interpolation mode_of(const Check& check, const std::string& given, int rank) {
  const std::string mode = lower_case(given);
  const std::string linear =
      std::array{"linear", "bilinear", "trilinear"}[static_cast<size_t>(rank - 1)];
  if (mode == "nearest") return Interpolation::Nearest;
  if (mode == "area") return Interpolation::Area;
  if (mode == "bicubic" && rank == 2) return Interpolation::Cubic;
  check.value(mode == linear, "the mode for an input of rank ", rank + 2,
              " must be 'nearest', 'area', ", rank == 2 ? "'bicubic', " : "", "or '", linear,
              "', got '", given, "'");
  return Interpolation::Linear;
}

Tensor resize(const Tensor& x, const std::optional<Numbers>& size,
              const std::optional<Numbers>& factors, const std::string& mode, bool align_corners,
              int64_t align_mode, const std::optional<std::string>& data_format,
              std::optional<bool> recompute, bool antialias) {
  const Check check{"interpolate"};
  const int rank = x.rank() - 2;
  check.value(rank >= 1 && rank <= 3, "needs an input of rank 3, 4 or 5, got shape ", x.shape());
  check.value(align_mode == 0 || align_mode == 1, "align_mode must be 0 or 1, got ", align_mode);
  const Reals given = size.value_or(Numbers{}).values;
  Integers sizes;
  for (size_t i = 0; i < given.size(); ++i) {
    const double number = given.known()[i];
    check.value(number >= 1 && number < 0x1p62, "size must be positive and finite, got ", number);
    sizes.push_back(given.is_computed(i) ? cast(given[i].tensor(), DType::Int64) : given[i]);
  }
  return computed::interpolate(
      x,
      {data_format ? format_of(check, *data_format, rank) : ImageFormat{rank},
       mode_of(check, mode, rank),
       {},
       {},
       recompute.value_or(false),
       align_corners,
       align_mode == 0,
       antialias},
      sizes, factors.value_or(Numbers{}).values);
}

Tensor sample_grid(const Tensor& x, const Tensor& grid, const std::string& mode,
                   const std::string& padding, bool align_corners) {
  const Check check{"grid_sample"};
  check.value(mode == "bilinear" || mode == "nearest",
              "mode must be 'bilinear' or 'nearest', got '", mode, "'");
  check.value(padding == "zeros" || padding == "border" || padding == "reflection",
              "padding_mode must be 'zeros', 'border' or 'reflection', got '", padding, "'");
  const Outside outside = padding == "zeros"    ? Outside::Zeros
                          : padding == "border" ? Outside::Border
                                                : Outside::Reflection;
  return grid_sample(x, grid, {mode == "nearest", outside, align_corners});
}

const Family kImage([](Api& api) {
  const std::string resizing =
      "(x, size=None, scale_factor=None, mode='nearest', align_corners=False, align_mode=0, "
      "data_format=None, ";
  api.functional(
      "interpolate" + resizing + "recompute_scale_factor=None, antialias=False, name=None)",
      "Returns `x` with its spatial axes resized to `size` or by `scale_factor`. The modes are "
      "'nearest', 'area', 'linear', 'bilinear', 'trilinear' and 'bicubic'.",
      resize);
  api.functional(
      "upsample" + resizing + "name=None)", "Returns the same as `interpolate`.",
      [](const Tensor& x, const std::optional<Numbers>& size, const std::optional<Numbers>& factors,
         const std::string& mode, bool align_corners, int64_t align_mode,
         const std::optional<std::string>& data_format) {
        return resize(x, size, factors, mode, align_corners, align_mode, data_format, {}, false);
      });
  api.functional(
      "grid_sample(x, grid, mode='bilinear', padding_mode='zeros', align_corners=True, name=None)",
      "Returns `x` at the points (x, y) or (x, y, z) of `grid`, where the image spans -1 to 1.",
      sample_grid);
  api.functional("affine_grid(theta, out_shape, align_corners=True, name=None)",
                 "Returns the grid for `grid_sample` to which `theta` takes the pixels of an image "
                 "of `out_shape`.",
                 computed::affine_grid);

  const auto shuffle = [&](std::string_view name, const std::string& factor, const char* doc,
                           Tensor (*op)(const Tensor&, int64_t, ImageFormat)) {
    api.functional(Form{name, 2}.signature("x, " + factor + ", data_format='NCHW'"), doc,
                   [=](const Tensor& x, int64_t by, const std::string& format) {
                     return op(x, by, format_of({name}, format, 2));
                   });
  };
  shuffle(
      "pixel_shuffle", "upscale_factor",
      "Returns a larger image, in which each square block of pixels comes from as many channels.",
      pixel_shuffle);
  shuffle("pixel_unshuffle", "downscale_factor",
          "Returns what `pixel_shuffle` would turn into `x`.", pixel_unshuffle);
  shuffle("channel_shuffle", "groups", "Returns `x` with the channels of its groups interleaved.",
          channel_shuffle);
});

}  // namespace
}  // namespace umiak::python
