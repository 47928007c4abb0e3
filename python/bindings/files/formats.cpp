#include "bindings/files/tables.h"
#include "bindings/graph/program.h"
#include "bindings/graph/scope.h"
#include "bindings/machinery/api.h"
#include "umiak/dispatch/mode.h"
#include "umiak/formats/fixed_sizes.h"
#include "umiak/formats/fluid_writer/writer.h"
#include "umiak/formats/pir_writer/writer.h"
#include "umiak/formats/saved_model.h"
#include "umiak/formats/tensor_stream.h"
#include "umiak/graph/aliasing.h"
#include "umiak/graph/plan.h"

namespace umiak::python {
namespace {

using NameList = std::vector<std::string>;

std::string_view view_of(nb::handle data) {
  const auto bytes = nb::cast<nb::bytes>(data);
  return {bytes.c_str(), bytes.size()};
}

nb::object bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

nb::object read_streams(const std::string& subject, nb::handle data,
                        const std::vector<int64_t>& are_sparse) {
  nb::list tensors;
  for (const Tensor& tensor :
       read_tensor_streams({subject}, view_of(data), {are_sparse.begin(), are_sparse.end()})) {
    const auto cell = std::make_shared<Cell>();
    cell->write(tensor);
    tensors.append(wrap_cell(cell));
  }
  return tensors;
}

nb::object stream_of(const std::string& subject, nb::handle scope, const std::string& name) {
  const Check check{subject};
  const std::shared_ptr<Cell> cell = as_scope(scope, {subject, "scope"}).find(name);
  check.value(cell && cell->is_initialized(), "variable '", name,
              "' is not initialised (has the startup program run in this scope?)");
  return bytes_of(tensor_stream(cell->read(check, name, Cell::Rows::Table)));
}

/// The value takes the place of what the variable held, so handles to that stay live.
void set_cell(nb::handle scope, const std::string& name, nb::handle value, Place place) {
  const ModeGuard at_once({.grad_enabled = false});
  const std::shared_ptr<Cell> cell = as_scope(scope, {"load", "scope"}).var(name);
  const std::shared_ptr<Cell> source = as_cell(value);
  cell->write(source ? source->read({"load"}, name, Cell::Rows::Table)
                     : from_python<Tensor>(value, {"load", "value"}));
  cell->move_to(place);
}

nb::object read_model(const std::string& subject, nb::handle data) {
  const Model model = import_model({subject}, parse_program({subject}, view_of(data)));
  return nb::make_tuple(to_python(ProgramHandle{model.program}), to_python(model.feeds),
                        to_python(model.fetches));
}

SavedFiles& files_in(nb::handle saved) { return nb::cast<SavedFiles&>(saved); }

nb::object files_of(const std::string& path, nb::handle saved) {
  const ModelFiles files = saved.is_none() ? find_model(path) : find_model(files_in(saved), path);
  return nb::make_tuple(to_python(files.program.native()), to_python(files.parameters.native()));
}

nb::object load_files(const std::string& program, const std::string& parameters, nb::handle saved) {
  const ModelFiles files{program, parameters};
  const SavedModel model = saved.is_none() ? load_model(files) : load_model(files_in(saved), files);
  nb::dict values;
  for (const auto& [name, value] : model.parameters) values[to_python(name)] = to_python(value);
  return nb::make_tuple(to_python(ProgramHandle{model.program}), to_python(model.feeds),
                        to_python(model.fetches), values, handles_of(model.tables));
}

nb::object write_model(const std::string& subject, const ProgramHandle& program,
                       const NameList& feeds, const NameList& fetches) {
  const ProgramDescription description = export_model({subject}, {program.shared, feeds, fetches});
  NameList stored;
  for (const VariableDescription& variable : description[0].variables) {
    const bool holds_values =
        variable.type == VariableType::Dense || variable.type == VariableType::Rows;
    if (variable.persistable && holds_values) stored.push_back(variable.name);
  }
  return nb::make_tuple(bytes_of(serialize_program(description)), to_python(stored));
}

nb::object write_as_pir(const std::string& subject, const ProgramHandle& program,
                        const NameList& feeds, const NameList& fetches, nb::handle scope,
                        const NameList& names, const Tensors& tensors, const NameList& states,
                        const NameList& nexts) {
  std::map<std::string, std::string> updates;
  for (size_t i = 0; i < states.size(); ++i) updates[states[i]] = nexts.at(i);
  std::vector<std::pair<std::string, Tensor>> named;
  for (size_t i = 0; i < names.size(); ++i) named.emplace_back(names[i], tensors.at(i));
  const PirFiles files = write_pir({subject}, {program.shared, feeds, fetches},
                                   as_scope(scope, {subject, "scope"}), named, updates);
  nb::dict values;
  for (const auto& [name, value] : files.parameters) values[to_python(name)] = to_python(value);
  return nb::make_tuple(bytes_of(files.program), values, to_python(files.tables));
}

/// Whether fluid's layers could have built it. Their branches and loops have no results.
bool is_fluids(const Plan::Sequence& sequence) {
  return std::ranges::all_of(sequence.steps, [](const Plan::Step& step) {
    const Operation& operation = *step.operation;
    if (step.blocks.empty()) return std::holds_alternative<Operation::Named>(operation.action);
    return (operation.outputs.empty() ||
            std::holds_alternative<Operation::Scan>(operation.action)) &&
           std::ranges::all_of(step.blocks, is_fluids);
  });
}

bool has_only_named_operators(const ProgramHandle& program, const NameList& fetches) {
  const std::shared_ptr<const Plan> plan = program->plan(fetches, true);
  return !plan->main.steps.empty() && is_fluids(plan->main) &&
         std::ranges::none_of(plan->inputs, [&](const Plan::Input& input) {
           return plan->variables[input.id].source == Variable::Source::Constant;
         });
}

void define_fixed_sizes(nb::module_& module) {
  static constexpr Check kCheck{"TranslatedLayer"};
  static constexpr auto tensors = [](nb::handle list) {
    return from_python<Tensors>(list, {kCheck.op, "an input"});
  };
  nb::class_<FixedSizes>(module, "FixedSizes", "Whether a model may be fed other sizes.")
      .def("__init__",
           [](FixedSizes* self, nb::handle program, nb::handle feeds) {
             const Model model{from_python<ProgramHandle>(program, {kCheck.op, "program"}).shared,
                               from_python<NameList>(feeds, {kCheck.op, "feeds"})};
             new (self) FixedSizes(model, false);
           })
      .def("watched",
           [](const FixedSizes& self, nb::handle inputs) {
             return to_python(self.needs_watching(kCheck, tensors(inputs)) ? self.watched()
                                                                           : NameList());
           })
      .def("check", [](const FixedSizes& self, nb::handle inputs, nb::handle watched) {
        self.check(kCheck, tensors(inputs), tensors(watched));
      });
}

// An error begins with `subject`.
const Family kFormats([](Api& api) {
  define_fixed_sizes(api.module());
  api.internal("read_tensor_streams(subject, data, are_sparse=())",
               "Returns the LoDTensors and SelectedRows that the bytes hold.", read_streams);
  api.internal("tensor_stream(subject, scope, label)", "Returns the bytes for a variable.",
               stream_of);
  api.internal("set_cell(scope, label, value, place)",
               "Has a variable share a tensor, a LoDTensor or SelectedRows.", set_cell);
  api.internal("read_model(subject, data)",
               "Returns a program, and the names of its feeds and fetches.", read_model);
  api.internal("find_model(path, saved=None)",
               "Returns the file of a model's program, and that of its parameters or \"\".",
               files_of);
  api.internal("program_at(prefix, saved)", "Returns the program's file at a prefix, or None.",
               [](const std::string& prefix, nb::handle saved) -> std::optional<std::string> {
                 return program_at(files_in(saved), prefix);
               });
  api.internal("is_json_program(file, saved)", "Returns whether a file begins as a program does.",
               [](const std::string& file, nb::handle saved) {
                 return is_json_program(files_in(saved), file);
               });
  api.internal("load_model(program_file, parameters_file, saved=None)",
               "Returns a program, the names of its feeds and fetches, its parameters by name, "
               "and its tables.",
               load_files);
  api.internal("write_model(subject, program, feeds, fetches)",
               "Returns the bytes of a model, and the names of the variables that go with it.",
               write_model);
  api.internal(
      "write_pir(subject, program, feeds, fetches, scope, labels=(), tensors=(), states=(), "
      "nexts=())",
      "Returns the JSON of a model, its parameters by name, in the order of their file, and the "
      "serial numbers of its tables.",
      write_as_pir);
  api.internal("stream_of_tensor(x)", "Returns the bytes for a tensor.",
               [](const Tensor& x) { return bytes_of(tensor_stream(x)); });
  api.internal("has_only_named_operators(program, fetches)",
               "Returns whether nothing but Paddle's operators leads to the fetches.",
               has_only_named_operators);
  api.internal("write_fluid(subject, json)", "Returns the ProgramDesc for what `write_pir` gave.",
               [](const std::string& subject, nb::handle json) {
                 return bytes_of(write_fluid({subject}, view_of(json)));
               });
  api.internal(
      "require_eager_writes(subject, program, fetches, states=(), nexts=())",
      "Raises if a write in place would be seen elsewhere in eager mode than in the program.",
      [](const std::string& subject, const ProgramHandle& program, const NameList& fetches,
         const NameList& states, const NameList& nexts) {
        require_eager_writes({subject}, *program.shared, fetches, states, nexts);
      });
});

}  // namespace
}  // namespace umiak::python
