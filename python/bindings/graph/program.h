#pragma once

#include "bindings/machinery/convert.h"
#include "umiak/graph/program.h"

namespace umiak::python {

struct ProgramHandle {
  std::shared_ptr<Program> shared;
  Program* operator->() const { return shared.get(); }
};

template <>
struct Convert<ProgramHandle> {
  static std::string type() { return "ProgramHandle"; }
  static const ProgramHandle& from(nb::handle value, const Argument& argument) {
    if (!nb::isinstance<ProgramHandle>(value)) argument.refuse(value, "a program");
    return nb::cast<const ProgramHandle&>(value);
  }
  static nb::object to(ProgramHandle program) { return nb::cast(std::move(program)); }
};

/// Throws what a pending signal's handler raises, as Ctrl-C's does. It takes the GIL.
void raise_for_signals();

inline nb::dict dict_of(nb::handle value, const Argument& argument) {
  if (!PyDict_Check(value.ptr())) argument.refuse(value, "a dict");
  return nb::borrow<nb::dict>(value);
}

}  // namespace umiak::python
