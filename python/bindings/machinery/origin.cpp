#include "bindings/machinery/origin.h"

namespace umiak::python {

namespace nb = nanobind;

namespace {

std::string file_of(nb::handle frame) {
  const nb::object name = frame.attr("f_code").attr("co_filename");
  return nb::borrow<nb::bytes>(name.attr("encode")("utf-8", "replace")).c_str();
}

}  // namespace

bool is_own_code(nb::handle frame) {
  static std::string package;
  if (package.empty()) {
    // An editable install has two folders in `__path__`, in any order.
    const std::string file =
        nb::str(nb::object(nb::module_::import_("umiak").attr("__file__"))).c_str();
    package = file.substr(0, file.rfind('/') + 1);
  }
  return file_of(frame).starts_with(package);
}

std::string find_origin() {
  // A predictor reads a model anew without the GIL.
  if (PyGILState_Check() == 0) return {};
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame.is_valid() && !frame.is_none(); frame = frame.attr("f_back")) {
    if (is_own_code(frame)) continue;
    return file_of(frame) + ":" + nb::str(nb::object(frame.attr("f_lineno"))).c_str();
  }
  return {};
}

}  // namespace umiak::python
