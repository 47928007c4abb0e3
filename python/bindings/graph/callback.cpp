// Python functions as operators of a program.

#include <set>

#include "bindings/graph/program.h"
#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"

namespace umiak::python {
namespace {

Operation::Call calling(const Check& check, nb::handle function) {
  return [check, kept = held_for_any_thread(function)](TensorList values) {
    const Locked gil;
    const nb::object returned =
        call_back(kept.get(), nb::make_tuple(to_python(Tensors(values.begin(), values.end()))));
    return returned.is_none() ? Tensors{}
                              : from_python<Tensors>(returned, {check.op, "its result"});
  };
}

Check check_for(const std::string& type) {
  static std::set<std::string> types;
  return {*types.insert(type).first};
}

Tensors record_callback(const std::string& type, nb::handle function, const Tensors& inputs,
                        int64_t results) {
  const Check check = check_for(type);
  check.value(results >= 0 && results <= std::ssize(inputs), "cannot have ", results, " results");
  std::vector<Spec> specs;
  for (const Tensor& input : std::span(inputs).first(static_cast<size_t>(results))) {
    specs.push_back(input.spec());
  }
  return program_for(check, inputs)
      .record({check.op, {{"calls_python", Scalar(true)}}, calling(check, function)}, inputs,
              specs);
}

void append_callback(const ProgramHandle& program, const std::string& type, nb::handle function,
                     const Tensors& inputs, const Tensors& outputs) {
  const Check check = check_for(type);
  for (const Tensor& output : outputs) ProgramSymbol::of(check, output);
  program->append({type,
                   calling(check, function),
                   {{"X", program->resolve(check, inputs)}},
                   {{"Out", program->resolve(check, outputs)}},
                   {{"calls_python", Scalar(true)}}});
}

const Family kCallback([](Api& api) {
  api.internal(
      "record_callback(type, function, inputs, results)",
      "Records a call on a list of tensors. Its results are like the first inputs; without "
      "any, it may write to them.",
      record_callback);
  api.internal("append_callback(program, type, function, inputs, outputs)",
               "Appends a call on a list of tensors, whose results keep their history.",
               append_callback);
});

}  // namespace
}  // namespace umiak::python
