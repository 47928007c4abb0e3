#include "umiak/graph/operator.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "bindings/graph/operators.h"
#include "bindings/graph/scope.h"
#include "bindings/machinery/api.h"

namespace umiak::python {
namespace {

std::vector<std::string> names_from(nb::handle value, const Argument& argument) {
  if (!PyAnySet_Check(value.ptr())) return from_python<std::vector<std::string>>(value, argument);
  // A set's own order changes from one process to the next.
  std::vector<std::string> names = names_from(nb::list(value), argument);
  std::ranges::sort(names);
  return names;
}

class Operator {
 public:
  Operator(nb::handle type, const nb::kwargs& keywords)
      : definition_(&operator_named(from_python<std::string>(type, {"Operator", "type"}))) {
    for (const auto [key, value] : keywords) {
      const auto name = from_python<std::string>(key, {"Operator", "a keyword"});
      const Argument argument{definition_->type, name};
      if (definition_->inputs.contains(name)) {
        inputs_[name] = names_from(value, argument);
      } else if (definition_->outputs.contains(name)) {
        outputs_[name] = names_from(value, argument);
      } else if (definition_->takes_attribute(name)) {
        attributes_[name] = attribute_from(value, argument);
      } else {
        refuse_name(*definition_, name);
      }
    }
  }

  std::string_view type() const { return definition_->type; }

  void run(nb::handle scope, nb::handle place) const {
    run_operator(*definition_, inputs_, outputs_, attributes_, as_scope(scope, {type(), "scope"}),
                 from_python<Place>(place, {type(), "place"}));
  }

 private:
  const OperatorDefinition* definition_;
  Slots<std::string> inputs_;
  Slots<std::string> outputs_;
  NamedAttributes attributes_;
};

const Family kOperator([](Api& api) {
  nb::class_<Operator>(api.module(), "ScopeOperator",
                       "An operator whose keywords are its slots of variables and its attributes.")
      .def(nb::init<nb::handle, const nb::kwargs&>(), nb::arg("type").none(), nb::arg("keywords"))
      .def("type", &Operator::type, "Returns its name, such as 'scale'.")
      .def("run", &Operator::run, nb::arg("scope").none(), nb::arg("place").none(),
           "Runs it on the scope's variables, or raises and leaves them as they were.");
});

}  // namespace
}  // namespace umiak::python
