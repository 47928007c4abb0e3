#pragma once

// The arguments that Paddle's functions on images share.

#include "bindings/machinery/convert.h"
#include "umiak/ops/image/sliding.h"

namespace umiak::python {

/// A `padding` as it was given. Its meaning depends on the image's format.
struct Padding {
  /// With `paired`, those before and after each of the image's axes.
  Dims amounts{0};
  bool paired = false;
  bool same = false;
};

template <>
struct Convert<Padding> {
  static std::string type() { return "int | str | Sequence[Any]"; }
  static Padding from(nb::handle value, const Argument& argument);
};

/// The format that `data_format`, such as "NCHW", names. It must have `rank` spatial axes.
ImageFormat format_of(const Check& check, std::string data_format, int rank);

Windows windows_of(const Check& check, ImageFormat format, const Dims& size, const Dims& stride,
                   const Padding& padding, const Dims& dilation = {1});

/// The name of one of a function's forms, and its number of spatial axes.
struct Form {
  std::string_view name;
  int rank;

  std::string data_format() const {
    return std::array{"data_format='NCL'", "data_format='NCHW'",
                      "data_format='NCDHW'"}[static_cast<size_t>(rank - 1)];
  }
  std::string signature(const std::string& parameters) const {
    return std::string(name) + "(" + parameters + ", name=None)";
  }
};

}  // namespace umiak::python
