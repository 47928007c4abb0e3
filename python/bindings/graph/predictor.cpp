#include "umiak/inference/predictor.h"

#include "bindings/graph/program.h"
#include "bindings/graph/scope.h"
#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"
#include "bindings/tensor/numpy.h"

namespace umiak::python {
namespace {

nb::list ports_of(const std::vector<Predictor::Port>& ports) {
  nb::list all;
  for (const auto& [name, spec] : ports) {
    all.append(nb::make_tuple(to_python(name), to_python(spec.shape), to_python(spec.dtype)));
  }
  return all;
}

/// Takes and gives Tensors or else, as they have a LoD that Python sees, LoDTensors.
nb::list run(Predictor& self, const nb::list& given, bool as_cells) {
  const Argument argument{"Predictor.run", "an input"};
  Tensors tensors;
  for (const nb::handle item : given) {
    const std::shared_ptr<Cell> cell = as_cell(item);
    tensors.push_back(cell ? cell->read({argument.function}, "input")
                           : from_python<Tensor>(item, argument));
  }
  {
    const Unlocked unlocked;
    tensors = self.run(tensors, raise_for_signals);
  }
  nb::list results;
  for (const Tensor& tensor : tensors) {
    const auto cell = std::make_shared<Cell>();
    cell->write(tensor);
    results.append(as_cells ? wrap_cell(cell) : to_python(tensor));
  }
  return results;
}

/// The last value goes first, so that its memory serves this one.
void stage(Predictor& self, nb::handle target, nb::handle array) {
  const std::shared_ptr<Cell> cell = as_cell(target);
  Check{"Predictor"}.type(cell != nullptr, "needs a LoDTensor");
  cell->set_shape({0});
  const Arena::Use memory(self.arena());
  cell->set_values(from_numpy(array));
}

/// In NumPy's memory, as the allocator's cache would keep a block for each size.
nb::object copy_out(nb::handle source) {
  const std::shared_ptr<Cell> cell = as_cell(source);
  Check{"Predictor"}.type(cell != nullptr, "needs a LoDTensor");
  return as_numpy(cell->read({"Predictor"}, "value").array()).attr("copy")();
}

nb::object load(const std::string& program, const std::optional<std::string>& parameters,
                Place place, std::optional<int64_t> threads, bool optimize) {
  PredictorOptions options{place, {}, optimize};
  if (threads) options.threads = static_cast<int>(std::clamp<int64_t>(*threads, 0, INT32_MAX));
  return nb::cast(parameters ? Predictor(ModelFiles{program, *parameters}, options)
                             : Predictor(std::filesystem::path(program), options));
}

const Family kPredictor([](Api& api) {
  nb::class_<Predictor>(api.module(), "Predictor", "A loaded model, for one thread at a time.")
      .def("clone", &Predictor::clone)
      .def("inputs", [](const Predictor& self) { return ports_of(self.inputs()); })
      .def("outputs", [](const Predictor& self) { return ports_of(self.outputs()); })
      .def("stage", stage)
      .def_static("copy_out", copy_out)
      .def("run", run)
      .def("refresh",
           [](const Predictor& self) {
             const Unlocked unlocked;
             return self.refresh();
           })
      .def("trim_memory", &Predictor::trim_memory);
  api.internal(
      "load_predictor(program_file, parameters_file, place, threads, optimize)",
      "Returns a Predictor. With None for the parameters, the first may be any path to a model.",
      load);
});

}  // namespace
}  // namespace umiak::python
