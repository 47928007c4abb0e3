#pragma once

#include "bindings/machinery/convert.h"
#include "umiak/ops/nn/loss.h"

namespace umiak::python {

template <>
struct Convert<LossReduction> {
  static std::string type() { return "str"; }
  static LossReduction from(nb::handle value, const Argument& argument) {
    const std::string name = from_python<std::string>(value, argument);
    if (name == "mean") return LossReduction::Mean;
    if (name == "sum") return LossReduction::Sum;
    Check{argument.function}.value(name == "none",
                                   "reduction must be 'mean', 'sum' or 'none', got '", name, "'");
    return LossReduction::None;
  }
};

}  // namespace umiak::python
