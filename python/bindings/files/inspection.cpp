// What `umiak inspect` tells of a model, whether or not umiak can run it.

#include "bindings/machinery/api.h"
#include "umiak/formats/saved_model.h"

namespace umiak::python {
namespace {

nb::object describe(const std::string& program_file) {
  const ProgramDescription program = read_description({program_file});
  nb::dict variables;
  nb::list parameters;
  for (const VariableDescription& variable : program[0].variables) {
    const nb::tuple spec =
        nb::make_tuple(to_python(variable.spec.dtype), to_python(variable.spec.shape));
    variables[to_python(variable.name)] = spec;
    const bool holds_values =
        variable.type == VariableType::Dense || variable.type == VariableType::Rows;
    if (variable.persistable && holds_values) parameters.append(spec);
  }
  std::vector<std::string> types;
  for (const BlockDescription& block : program) {
    for (const OperatorDescription& op : block.operators) {
      if (op.type != "feed" && op.type != "fetch") types.push_back(op.type);
    }
  }
  const Check check{program_file};
  return nb::make_tuple(variables, to_python(feeds_of(check, program)),
                        to_python(fetches_of(check, program)), parameters, to_python(types),
                        to_python(lacking_operators(program)));
}

const Family kInspection([](Api& api) {
  api.internal("describe_model(program_file)",
               "Returns the main block's dtypes and shapes by name, its feeds, fetches and "
               "parameters, each operator's type, and the types that umiak lacks.",
               describe);
});

}  // namespace
}  // namespace umiak::python
