#include "bindings/machinery/api.h"

namespace umiak::python {
namespace {

/// Only a special name needs `setattr`, which looks for slots to fill.
void add_member(nb::handle owner, nb::handle name, nb::handle member) {
  if (PyUnicode_ReadChar(name.ptr(), 0) == '_') return nb::setattr(owner, name, member);
  auto* type = reinterpret_cast<PyTypeObject*>(owner.ptr());
  PyObject* key = name.inc_ref().ptr();
  PyUnicode_InternInPlace(&key);
  nb::borrow<nb::dict>(type->tp_dict)[nb::steal(key)] = member;
  PyType_Modified(type);
}

}  // namespace

Api::Api(nb::module_ module, nb::handle tensor_class)
    : module_(std::move(module)), tensor_class_(tensor_class) {
  for (const auto& [home, name] : {std::pair{kOps, "ops"},
                                   {kFunctional, "functional"},
                                   {kLinalg, "linalg"},
                                   {kFft, "fft"},
                                   {kSignal, "signal"},
                                   {kGeometric, "geometric"}}) {
    submodules_.emplace_back(home, module_.def_submodule(name));
    submodules_.back().second.attr("__all__") = nb::list();
  }
}

void Api::publish(int homes, Definition definition) {
  const nb::object name = to_python(definition.name());
  const nb::object function = make_function(std::move(definition));
  for (const auto& [home, module] : submodules_) {
    if ((homes & home) == 0) continue;
    nb::setattr(module, name, function);
    nb::borrow<nb::list>(module.attr("__all__")).append(name);
  }
  if ((homes & kTensor) != 0) add_member(tensor_class_, name, function);
  if ((homes & kInternal) != 0) nb::setattr(module_, name, function);
}

void Api::publish_property(Definition get, std::optional<Definition> set) {
  const nb::object name = to_python(get.name());
  const nb::object setter = set ? make_function(*std::move(set)) : nb::object(nb::none());
  const nb::handle property(reinterpret_cast<PyObject*>(&PyProperty_Type));
  add_member(tensor_class_, name, property(make_function(std::move(get)), setter));
}

}  // namespace umiak::python
