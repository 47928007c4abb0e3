#include "umiak/ops/pooling.h"

#include "bindings/api.h"
#include "bindings/image.h"

namespace umiak::python {
namespace {

/// An adaptive pooling's `output_size`, with kUnknown for None.
struct Counts {
  Dims sizes;
};

}  // namespace

template <>
struct Convert<Counts> {
  static std::string type() { return "int | Sequence[int | Tensor | None] | Tensor"; }
  static Counts from(nb::handle value, const Argument& argument) {
    Counts counts;
    int64_t kept = 0;
    if (is_sequence(value)) {
      for (const nb::handle item : value) {
        kept += item.is_none() ? 1 : 0;
        counts.sizes.push_back(item.is_none() ? kUnknown : from_python<int64_t>(item, argument));
      }
    } else {
      counts.sizes = from_python<Dims>(value, argument);
    }
    Check{argument.function}.value(
        !counts.sizes.empty() && std::ranges::count(counts.sizes, kUnknown) == kept,
        "output_size needs positive sizes or None, got ", counts.sizes);
    return counts;
  }
};

namespace {

using Stride = std::optional<Dims>;
using Maxima = std::variant<Tensor, Tuple>;

PoolOptions sliding(Form form, const std::string& data_format, const Dims& size,
                    const Stride& stride, const Padding& padding, bool ceil_mode = false) {
  const ImageFormat format = format_of({form.name}, data_format, form.rank);
  Windows windows = windows_of({form.name}, format, size, stride.value_or(size), padding);
  windows.ceil = ceil_mode;
  return {form.name, format, windows};
}

Maxima maxima(const Tensor& x, const PoolOptions& options, bool with_positions) {
  Tensors found = max_pool(x, options);
  return with_positions ? Maxima(Tuple{std::move(found)}) : found[0];
}

void define_max(Api& api) {
  const std::string parameters =
      "x, kernel_size, stride=None, padding=0, return_mask=False, ceil_mode=False";
  const char* doc =
      "Returns the largest element of each window, and with `return_mask` its row-major position "
      "in its channel. The stride defaults to the kernel's size.";
  constexpr Form kLine{"max_pool1d", 1};
  api.functional(kLine.signature(parameters), doc,
                 [=](const Tensor& x, const Dims& size, const Stride& stride,
                     const Padding& padding, bool mask, bool ceil) {
                   return maxima(x, sliding(kLine, "NCL", size, stride, padding, ceil), mask);
                 });
  for (const Form form : {Form{"max_pool2d", 2}, {"max_pool3d", 3}}) {
    api.functional(form.signature(parameters + ", " + form.data_format()), doc,
                   [form](const Tensor& x, const Dims& size, const Stride& stride,
                          const Padding& padding, bool mask, bool ceil, const std::string& format) {
                     return maxima(x, sliding(form, format, size, stride, padding, ceil), mask);
                   });
  }
  for (const Form form : {Form{"max_unpool1d", 1}, {"max_unpool2d", 2}, {"max_unpool3d", 3}}) {
    api.functional(
        form.signature("x, indices, kernel_size, stride=None, padding=0, " + form.data_format() +
                       ", output_size=None"),
        "Returns zeros with each element of `x` at the position that max pooling returned for it.",
        [form](const Tensor& x, const Tensor& positions, const Dims& size, const Stride& stride,
               const Padding& padding, const std::string& format,
               const std::optional<Dims>& output_size) {
          const PoolOptions options = sliding(form, format, size, stride, padding);
          const int first = options.format.first_axis();
          const Dims sizes = output_size.value_or(Dims());
          return max_unpool(
              x, positions, options,
              sizes.rank() == form.rank + 2 ? sizes.slice(first, first + form.rank) : sizes);
        });
  }
}

void define_average(Api& api) {
  const std::string parameters = "x, kernel_size, stride=None, padding=0, ";
  const char* doc =
      "Returns the mean of each window, in which padding counts as zeros unless it is `exclusive`. "
      "The stride defaults to the kernel's size.";
  constexpr Form kLine{"avg_pool1d", 1};
  api.functional(kLine.signature(parameters + "exclusive=True, ceil_mode=False"), doc,
                 [=](const Tensor& x, const Dims& size, const Stride& stride,
                     const Padding& padding, bool exclusive, bool ceil) {
                   return avg_pool(x, sliding(kLine, "NCL", size, stride, padding, ceil),
                                   exclusive);
                 });
  for (const Form form : {Form{"avg_pool2d", 2}, {"avg_pool3d", 3}}) {
    api.functional(
        form.signature(parameters + "ceil_mode=False, exclusive=True, divisor_override=None, " +
                       form.data_format()),
        doc,
        [form](const Tensor& x, const Dims& size, const Stride& stride, const Padding& padding,
               bool ceil, bool exclusive, std::optional<double> divisor,
               const std::string& format) {
          return avg_pool(x, sliding(form, format, size, stride, padding, ceil), exclusive,
                          divisor);
        });
  }
}

void define_adaptive(Api& api) {
  const char* doc =
      "Returns the means of `output_size` even shares of each axis; None keeps an axis.";
  constexpr Form kLine{"adaptive_avg_pool1d", 1};
  api.functional(kLine.signature("x, output_size"), doc,
                 [=](const Tensor& x, const Counts& counts) {
                   return avg_pool(x, {kLine.name, {1}, {}, counts.sizes});
                 });
  for (const Form form : {Form{"adaptive_avg_pool2d", 2}, {"adaptive_avg_pool3d", 3}}) {
    api.functional(form.signature("x, output_size, " + form.data_format()), doc,
                   [form](const Tensor& x, const Counts& counts, const std::string& format) {
                     return avg_pool(
                         x,
                         {form.name, format_of({form.name}, format, form.rank), {}, counts.sizes});
                   });
  }
  for (const Form form :
       {Form{"adaptive_max_pool1d", 1}, {"adaptive_max_pool2d", 2}, {"adaptive_max_pool3d", 3}}) {
    api.functional(form.signature("x, output_size, return_mask=False"),
                   "Returns the maxima of `output_size` even shares of each axis, and with "
                   "`return_mask` their row-major positions in their channels.",
                   [form](const Tensor& x, const Counts& counts, bool mask) {
                     return maxima(x, {form.name, {form.rank}, {}, counts.sizes}, mask);
                   });
  }
}

const Family kPooling([](Api& api) {
  define_max(api);
  define_average(api);
  define_adaptive(api);
});

}  // namespace
}  // namespace umiak::python
