// Python functions as operators of a program, which is how it talks to other processes.

#include <set>

#include "bindings/api.h"
#include "bindings/gil.h"
#include "umiak/graph/program.h"

namespace umiak::python {
namespace {

/// A program may be freed without the GIL, and after the interpreter.
std::shared_ptr<PyObject> kept_for_program(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* kept) {
            if (!nb::is_alive()) return;
            const Locked gil;
            Py_DECREF(kept);
          }};
}

Tensors record_callback(const std::string& type, nb::handle function, const Tensors& inputs,
                        int64_t results) {
  static std::set<std::string> types;
  const Check check{*types.insert(type).first};
  check.value(results >= 0 && results <= std::ssize(inputs), "cannot have ", results, " results");
  std::vector<Spec> specs;
  for (const Tensor& input : std::span(inputs).first(static_cast<size_t>(results))) {
    specs.push_back(input.spec());
  }
  const auto run = [check, kept = kept_for_program(function)](TensorList values) {
    const Locked gil;
    const nb::object returned =
        nb::handle(kept.get())(to_python(Tensors(values.begin(), values.end())));
    return returned.is_none() ? Tensors{}
                              : from_python<Tensors>(returned, {check.op, "its result"});
  };
  return program_for(check, inputs).record({check.op, {}, run}, inputs, specs);
}

const Family kCallback([](Api& api) {
  api.internal(
      "record_callback(type, function, inputs, results)",
      "Records a call on a list of tensors. Its results are like the first inputs; without "
      "any, it may write to them.",
      record_callback);
});

}  // namespace
}  // namespace umiak::python
