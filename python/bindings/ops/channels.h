#pragma once

#include "bindings/machinery/loose.h"
#include "umiak/ops/nn/channels.h"

namespace umiak::python {

/// From a data format.
template <>
struct Convert<Channels> {
  static std::string type() { return "str"; }
  static Channels from(nb::handle value, const Argument& argument) {
    return parse_channels(Check{argument.function},
                          upper_case(from_python<std::string>(value, argument)));
  }
};

}  // namespace umiak::python
