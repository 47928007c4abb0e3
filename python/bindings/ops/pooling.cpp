#include "umiak/ops/image/pooling.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "bindings/ops/image.h"
#include "umiak/ops/computed/image.h"

namespace umiak::python {
namespace {

/// An adaptive pooling's `output_size`, with kUnknown for None.
struct Counts {
  Integers sizes;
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
        counts.sizes.push_back(item.is_none() ? kUnknown : from_python<Integer>(item, argument)[0]);
      }
    } else {
      counts.sizes = from_python<Integers>(value, argument);
    }
    const Dims& known = counts.sizes.known();
    Check{argument.function}.value(
        counts.sizes.is_computed() ||
            (!known.empty() && std::ranges::count(known, kUnknown) == kept),
        "output_size needs positive sizes or None, got ", known);
    return counts;
  }
};

namespace {

using computed::Pooling;
using Stride = std::optional<Integers>;
using Maxima = std::variant<Tensor, Tuple>;

Pooling sliding(Form form, const std::string& data_format, const Integers& size,
                const Stride& stride, const Padding& padding, bool ceil_mode = false) {
  const ImageFormat format = format_of({form.name}, data_format, form.rank);
  Windows windows = windows_of({form.name}, format, {}, {}, padding);
  windows.ceil = ceil_mode;
  return {{form.name, format, windows}, size, stride.value_or(size)};
}

Pooling adaptive(std::string_view name, ImageFormat format, const Counts& counts) {
  return {.options = {name, format}, .adaptive = counts.sizes};
}

Maxima maxima(const Tensor& x, const Pooling& options, bool with_positions) {
  Tensors found = computed::max_pool(x, options);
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
                 [=](const Tensor& x, const Integers& size, const Stride& stride,
                     const Padding& padding, bool mask, bool ceil) {
                   return maxima(x, sliding(kLine, "NCL", size, stride, padding, ceil), mask);
                 });
  for (const Form form : {Form{"max_pool2d", 2}, {"max_pool3d", 3}}) {
    api.functional(form.signature(parameters + ", " + form.data_format()), doc,
                   [form](const Tensor& x, const Integers& size, const Stride& stride,
                          const Padding& padding, bool mask, bool ceil, const std::string& format) {
                     return maxima(x, sliding(form, format, size, stride, padding, ceil), mask);
                   });
  }
  for (const Form form : {Form{"max_unpool1d", 1}, {"max_unpool2d", 2}, {"max_unpool3d", 3}}) {
    api.functional(
        form.signature("x, indices, kernel_size, stride=None, padding=0, " + form.data_format() +
                       ", output_size=None"),
        "Returns zeros with each element of `x` at the position that max pooling returned for it.",
        [form](const Tensor& x, const Tensor& positions, const Dims& size,
               const std::optional<Dims>& stride, const Padding& padding, const std::string& format,
               const std::optional<Integers>& output_size) {
          const ImageFormat layout = format_of({form.name}, format, form.rank);
          const Integers given = output_size.value_or(Integers());
          const bool is_whole = std::ssize(given) == form.rank + 2;
          Integers sizes = is_whole ? Integers() : given;
          for (int axis = 0; is_whole && axis < form.rank; ++axis)
            sizes.push_back(given[static_cast<size_t>(int64_t{layout.first_axis()} + axis)]);
          return computed::max_unpool(
              x, positions,
              {form.name, layout,
               windows_of({form.name}, layout, size, stride.value_or(size), padding)},
              sizes);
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
                 [=](const Tensor& x, const Integers& size, const Stride& stride,
                     const Padding& padding, bool exclusive, bool ceil) {
                   return computed::avg_pool(x, sliding(kLine, "NCL", size, stride, padding, ceil),
                                             exclusive);
                 });
  for (const Form form : {Form{"avg_pool2d", 2}, {"avg_pool3d", 3}}) {
    api.functional(
        form.signature(parameters + "ceil_mode=False, exclusive=True, divisor_override=None, " +
                       form.data_format()),
        doc,
        [form](const Tensor& x, const Integers& size, const Stride& stride, const Padding& padding,
               bool ceil, bool exclusive, std::optional<double> divisor,
               const std::string& format) {
          return computed::avg_pool(x, sliding(form, format, size, stride, padding, ceil),
                                    exclusive, divisor);
        });
  }
}

void define_adaptive(Api& api) {
  const char* doc =
      "Returns the means of `output_size` even shares of each axis; None keeps an axis.";
  constexpr Form kLine{"adaptive_avg_pool1d", 1};
  api.functional(kLine.signature("x, output_size"), doc,
                 [=](const Tensor& x, const Counts& counts) {
                   return computed::avg_pool(x, adaptive(kLine.name, {1}, counts));
                 });
  for (const Form form : {Form{"adaptive_avg_pool2d", 2}, {"adaptive_avg_pool3d", 3}}) {
    api.functional(form.signature("x, output_size, " + form.data_format()), doc,
                   [form](const Tensor& x, const Counts& counts, const std::string& format) {
                     return computed::avg_pool(
                         x, adaptive(form.name, format_of({form.name}, format, form.rank), counts));
                   });
  }
  for (const Form form :
       {Form{"adaptive_max_pool1d", 1}, {"adaptive_max_pool2d", 2}, {"adaptive_max_pool3d", 3}}) {
    api.functional(form.signature("x, output_size, return_mask=False"),
                   "Returns the maxima of `output_size` even shares of each axis, and with "
                   "`return_mask` their row-major positions in their channels.",
                   [form](const Tensor& x, const Counts& counts, bool mask) {
                     return maxima(x, adaptive(form.name, {form.rank}, counts), mask);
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
