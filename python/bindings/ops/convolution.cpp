#include "umiak/ops/image/convolution.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "bindings/machinery/loose.h"
#include "bindings/ops/image.h"
#include "umiak/ops/computed/image.h"
#include "umiak/ops/image/deform_conv.h"
#include "umiak/ops/image/grid_sample.h"

namespace umiak::python {
namespace {

using MaybeTensor = std::optional<Tensor>;

ConvOptions options_of(Form form, const Dims& stride, const Padding& padding, const Dims& dilation,
                       int64_t groups, const std::string& data_format) {
  const ImageFormat format = format_of({form.name}, data_format, form.rank);
  return {form.name, format, windows_of({form.name}, format, {}, stride, padding, dilation),
          groups};
}

void define_conv(Api& api, Form form) {
  api.functional(
      form.signature("x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1, " +
                     form.data_format()),
      "Returns the correlation of `x` with `weight` [out, in / groups, ...]. `padding` is 'SAME', "
      "'VALID', or one number, one for each spatial axis, two for each, or a pair for every axis "
      "of `x`.",
      [form](const Tensor& x, const Data& weight, const MaybeTensor& bias, const Dims& stride,
             const Padding& padding, const Dims& dilation, int64_t groups,
             const std::string& format) {
        return conv(x, weight, bias.value_or(Tensor()),
                    options_of(form, stride, padding, dilation, groups, format));
      });
}

/// The forms differ in the order of `dilation` and `groups`, so both arrive as lists.
void define_conv_transpose(Api& api, Form form) {
  const bool dilation_first = form.rank == 2;
  api.functional(
      form.signature(std::string("x, weight, bias=None, stride=1, padding=0, output_padding=0, ") +
                     (dilation_first ? "dilation=1, groups=1" : "groups=1, dilation=1") +
                     ", output_size=None, " + form.data_format()),
      "Returns the adjoint of a convolution, for a `weight` of [in, out / groups, ...]. "
      "`output_padding` or `output_size` chooses among the sizes that fit the stride.",
      [=](const Tensor& x, const Tensor& weight, const MaybeTensor& bias, const Dims& stride,
          const Padding& padding, const Dims& output_padding, const Dims& first, const Dims& second,
          const std::optional<Integers>& output_size, const std::string& format) {
        const Dims& groups = dilation_first ? second : first;
        Check{form.name}.type(groups.rank() == 1, "groups must be an integer, got ", groups);
        return computed::conv_transpose(
            x, weight, bias.value_or(Tensor()),
            options_of(form, stride, padding, dilation_first ? first : second, groups[0], format),
            output_padding, output_size.value_or(Integers()));
      });
}

/// Four paddings are top, left, bottom and right.
Windows patch_windows(const Dims& size, const Dims& stride, const Dims& padding,
                      const Dims& dilation) {
  if (padding.rank() != 4) return {{size, stride, dilation, padding}, padding};
  return {{size, stride, dilation, padding.slice(0, 2)}, padding.slice(2, 4)};
}

const Family kConvolution([](Api& api) {
  for (const Form form : {Form{"conv1d", 1}, {"conv2d", 2}, {"conv3d", 3}}) define_conv(api, form);
  for (const Form form :
       {Form{"conv1d_transpose", 1}, {"conv2d_transpose", 2}, {"conv3d_transpose", 3}}) {
    define_conv_transpose(api, form);
  }
  api.functional(
      "unfold(x, kernel_sizes, strides=1, paddings=0, dilations=1, name=None)",
      "Returns the windows of [n, c, height, width] as the columns of [n, c * elements, windows]. "
      "Four paddings are top, left, bottom and right.",
      [](const Tensor& x, const Dims& size, const Dims& stride, const Dims& padding,
         const Dims& dilation) {
        return unfold(x, patch_windows(size, stride, padding, dilation));
      });
  api.functional(
      "fold(x, output_sizes, kernel_sizes, strides=1, paddings=0, dilations=1, name=None)",
      "Returns the image whose windows are the columns of `x`, summed where they overlap.",
      [](const Tensor& x, const Dims& sizes, const Dims& size, const Dims& stride,
         const Dims& padding, const Dims& dilation) {
        return fold(x, sizes, patch_windows(size, stride, padding, dilation));
      });
  api.internal(
      "deform_conv2d(x, offset, weight, bias=None, stride=1, padding=0, dilation=1, "
      "deformable_groups=1, groups=1, mask=None, name=None)",
      "Returns a convolution in which each element of each window moves by its (row, column) in "
      "`offset`, and is scaled by its number in `mask`.",
      [](const Tensor& x, const Tensor& offset, const Tensor& weight, const MaybeTensor& bias,
         const Dims& stride, const Dims& padding, const Dims& dilation, int64_t offset_groups,
         int64_t groups, const MaybeTensor& mask) {
        return deform_conv2d(x, offset, mask.value_or(Tensor()), weight, bias.value_or(Tensor()),
                             {{{}, stride, dilation, padding}, padding}, offset_groups, groups);
      });
});

}  // namespace
}  // namespace umiak::python
