#include "bindings/api.h"

namespace umiak::python {
namespace {

nb::module_ make_submodule(nb::module_& parent, const char* name) {
  nb::module_ module = parent.def_submodule(name);
  module.attr("__all__") = nb::list();
  return module;
}

}  // namespace

Api::Api(nb::module_ module, nb::handle tensor_class)
    : module_(std::move(module)),
      tensor_class_(tensor_class),
      ops_(make_submodule(module_, "ops")),
      functional_(make_submodule(module_, "functional")),
      linalg_(make_submodule(module_, "linalg")) {}

void Api::publish(int homes, Definition definition) {
  const nb::object name = to_python(definition.name());
  const nb::object function = make_function(std::move(definition));
  const auto export_from = [&](Home home, nb::handle module) {
    if ((homes & home) == 0) return;
    nb::setattr(module, name, function);
    nb::borrow<nb::list>(module.attr("__all__")).append(name);
  };
  export_from(kOps, ops_);
  export_from(kFunctional, functional_);
  export_from(kLinalg, linalg_);
  if ((homes & kTensor) != 0) nb::setattr(tensor_class_, name, function);
  if ((homes & kInternal) != 0) nb::setattr(module_, name, function);
}

void Api::publish_property(Definition get, std::optional<Definition> set) {
  const nb::object name = to_python(get.name());
  const nb::object setter = set ? make_function(*std::move(set)) : nb::object(nb::none());
  const nb::handle property(reinterpret_cast<PyObject*>(&PyProperty_Type));
  nb::setattr(tensor_class_, name, property(make_function(std::move(get)), setter));
}

}  // namespace umiak::python
