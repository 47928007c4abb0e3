// Building a program by hand, from variables, Paddle's operators and blocks.

#include "bindings/graph/operators.h"
#include "bindings/graph/program.h"
#include "bindings/graph/scope.h"
#include "bindings/machinery/api.h"
#include "umiak/dispatch/mode.h"
#include "umiak/graph/control_flow.h"
#include "umiak/graph/rehearsal.h"

namespace umiak::python {
namespace {

constexpr std::array<std::string_view, 4> kKinds{"", "dense", "rows", "list"};

Tensor declare(const ProgramHandle& program, const std::string& name,
               const std::optional<Shape>& shape, DType dtype, bool persistable, bool is_feed,
               bool checks_feed, int64_t lod_level, const std::string& kind) {
  using Source = Variable::Source;
  const Check check{"Program"};
  const auto* known = std::ranges::find(kKinds, kind);
  check.value(known != kKinds.end(), "a variable cannot be of kind '", kind, "'");
  check.value(lod_level >= 0 && lod_level <= 64, "lod_level must be from 0 to 64, got ", lod_level);
  const Source source = is_feed ? Source::Feed : persistable ? Source::Scope : Source::Computed;
  const bool stops = source != Source::Computed;
  return program->symbol(program->declare({.name = name,
                                           .spec = {shape.value_or(Shape()), dtype},
                                           .source = source,
                                           .stop_gradient = stops,
                                           .stop_gradient_set = stops,
                                           .has_spec = shape.has_value(),
                                           .kind = static_cast<Cell::Kind>(known - kKinds.begin()),
                                           .checks_feed = checks_feed,
                                           .lod_level = static_cast<size_t>(lod_level)}));
}

/// An operator's arguments, from three dicts.
struct Arguments {
  Arguments(const std::string& type, nb::handle given_inputs, nb::handle given_outputs,
            nb::handle given_attributes)
      : definition(operator_named(type)), check{definition.type} {
    const auto known = [&](nb::handle key, const char* kind, const auto& takes) {
      std::string name = from_python<std::string>(key, {check.op, "a name"});
      check.value(takes(name), "has no ", kind, " '", name, "'");
      return name;
    };
    const auto read = [&](nb::handle given, const char* kind, const Names& names,
                          Slots<Tensor>& slots) {
      for (const auto& [key, value] : dict_of(given, {check.op, kind})) {
        const std::string slot =
            known(key, kind, [&](const auto& name) { return names.contains(name); });
        slots[slot] = from_python<Tensors>(value, {check.op, slot});
      }
    };
    read(given_inputs, "input", definition.inputs, inputs);
    read(given_outputs, "output", definition.outputs, outputs);
    for (const auto& [key, value] : dict_of(given_attributes, {check.op, "attrs"})) {
      const std::string name = known(
          key, "attribute", [&](const auto& text) { return definition.takes_attribute(text); });
      attributes[name] = attribute_from(value, {check.op, name});
    }
  }

  const OperatorDefinition& definition;
  Check check;
  Slots<Tensor> inputs;
  Slots<Tensor> outputs;
  NamedAttributes attributes;
};

void append_operator(const ProgramHandle& program, const std::string& type, nb::handle inputs,
                     nb::handle outputs, nb::handle attributes, bool must_infer) {
  const Arguments given(type, inputs, outputs, attributes);
  Operation operation{type, &given.definition, {}, {}, given.attributes, grad_enabled()};
  for (const auto& [slot, tensors] : given.inputs)
    operation.inputs[slot] = program->resolve(given.check, tensors);
  std::vector<std::pair<Tensor, VariableId>> unknown;
  for (const auto& [slot, symbols] : given.outputs) {
    for (const Tensor& symbol : symbols) {
      ProgramSymbol::of(given.check, symbol);
      const VariableId id =
          operation.outputs[slot].emplace_back(program->resolve(given.check, symbol));
      if (!program->variable(id).has_spec) unknown.emplace_back(symbol, id);
    }
  }
  try {
    if (!unknown.empty()) infer_outputs(*program.shared, operation);
  } catch (const Error&) {
    // What a scope will hold may be SelectedRows, or be declared with another shape.
    if (must_infer) throw;
  }
  for (const auto& [symbol, id] : unknown) symbol.rebind(program->symbol(id));
  program->append(std::move(operation));
}

/// Makes each output tensor stand for its result.
void apply_operator(const std::string& type, nb::handle inputs, nb::handle outputs,
                    nb::handle attributes) {
  const Arguments given(type, inputs, outputs, attributes);
  std::vector<std::pair<Tensor, BoundVariable>> variables;
  Place place = default_place();
  const auto bind = [&](const Slots<Tensor>& slots, bool are_read) {
    Slots<BoundVariable> bound;
    for (const auto& [slot, tensors] : slots) {
      for (const Tensor& tensor : tensors) {
        const auto same = std::ranges::find_if(
            variables, [&](const auto& known) { return known.first.is(tensor); });
        const size_t at = static_cast<size_t>(same - variables.begin());
        if (at == variables.size()) {
          variables.push_back(
              {tensor, {slot + std::to_string(bound[slot].size()), std::make_shared<Cell>()}});
        }
        if (are_read) variables[at].second.cell->write(tensor);
        if (are_read && tensor.place().is_gpu()) place = tensor.place();
        bound[slot].push_back(variables[at].second);
      }
    }
    return bound;
  };
  const Slots<BoundVariable> bound_inputs = bind(given.inputs, true);
  const Slots<BoundVariable> bound_outputs = bind(given.outputs, false);
  run_operator(given.definition, bound_inputs, bound_outputs, given.attributes, place);
  for (const auto& [slot, tensors] : given.outputs) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      const auto& [name, cell] = bound_outputs.at(slot)[i];
      if (cell->is_initialized() && !cell->values().is(tensors[i]))
        tensors[i].rebind(cell->read(given.check, name));
    }
  }
}

size_t block_in(const ProgramHandle& program, int64_t block) {
  Check{"Program"}.index(block > 0 && block < std::ssize(program->blocks()) &&
                             program->blocks().data()[block].parent == program->current_block(),
                         "block ", block, " does not lie in the open one");
  return static_cast<size_t>(block);
}

VariableId condition_in(const Check& check, const ProgramHandle& program, const Tensor& condition) {
  check.type(condition.dtype() == DType::Bool && agree(condition.size(), 1),
             "the condition must be one bool, got ", condition.dtype(), condition.shape());
  return program->resolve(check, condition);
}

void append_while(const ProgramHandle& program, const Tensor& condition, int64_t body) {
  const Check check{"While"};
  const Operation::Loop loop{program->add_block(check), block_in(program, body)};
  program->set_results(loop.test, {condition_in(check, program, condition)});
  program->append({"while", loop, {}, {}, {}, grad_enabled()});
}

void append_branch(const ProgramHandle& program, const Tensor& condition, int64_t body) {
  const Check check{"conditional_block"};
  const Operation::Branch branch{block_in(program, body), program->add_block(check)};
  program->append({std::string(check.op),
                   branch,
                   {{"X", {condition_in(check, program, condition)}}},
                   {},
                   {},
                   grad_enabled()});
}

void append_scan(const ProgramHandle& program, int64_t body, const Tensors& sequences,
                 const Tensors& slices, const Tensors& first, const Tensors& states,
                 const Tensors& results, const Tensors& outputs, bool reverse) {
  const Check check{"recurrent"};
  check.value(!sequences.empty() && slices.size() == sequences.size() &&
                  states.size() == first.size() && results.size() == states.size() + outputs.size(),
              "needs a sequence, and a result for each state and output");
  const size_t block = block_in(program, body);
  Operation::Scan scan{};
  program->within_block(block, [&] {
    scan = {block, program->resolve(check, slices), program->resolve(check, states), reverse};
    program->set_results(block, program->resolve(check, results));
  });
  program->append(
      {std::string(check.op),
       scan,
       {{"X", program->resolve(check, sequences)}, {"Initial", program->resolve(check, first)}},
       {{"Out", program->resolve(check, outputs)}},
       {},
       grad_enabled()});
}

void define_recorded_blocks(Api& api) {
  api.internal(
      "declare_result(program, type, shape, dtype)",
      "Returns a variable for an operation of that type to write.",
      [](const ProgramHandle& program, const std::string& type, const Shape& shape, DType dtype) {
        const Spec spec{shape, dtype};
        return program->symbol(program->declare_outputs(type, {&spec, 1}, !grad_enabled())[0]);
      });
  api.internal("append_cond(pred, true_block, true_results, false_block, false_results)",
               "Appends a branch between two blocks, and returns its results.",
               [](const Tensor& predicate, int64_t first, const Tensors& first_results,
                  int64_t second, const Tensors& second_results) {
                 return append_cond(predicate, {static_cast<size_t>(first), first_results},
                                    {static_cast<size_t>(second), second_results});
               });
  api.internal("append_while_loop(pred, start, carried, body, results)",
               "Appends a loop around a block, and returns its last state.",
               [](const Tensor& predicate, const Tensors& start, const Tensors& carried,
                  int64_t body, const Tensors& results) {
                 return append_while_loop(predicate, start, carried,
                                          {static_cast<size_t>(body), results});
               });
  api.internal("append_assert(pred, message)", "Appends a check that fails a run with the message.",
               append_assert);
}

const Family kBuilding([](Api& api) {
  define_recorded_blocks(api);
  api.internal(
      "declare_variable(program, label, shape, dtype, *, persistable=False, is_feed=False, "
      "checks_feed=True, lod_level=0, kind='dense')",
      "Returns a new variable. Without a shape, the first operator that writes it gives it one.",
      declare);
  api.internal(
      "variable_kind(variable)", "Returns 'dense', 'rows' or 'list'.", [](const Tensor& variable) {
        return std::string(
            kKinds[static_cast<size_t>(ProgramSymbol::of({"Program"}, variable).variable().kind)]);
      });
  api.internal(
      "variable_block(variable)", "Returns the block that it lies in.", [](const Tensor& variable) {
        return static_cast<int64_t>(ProgramSymbol::of({"Program"}, variable).variable().block);
      });
  api.internal("is_variable_of(program, x)",
               "Returns whether `x` is one of the program's variables.",
               [](const ProgramHandle& program, const Tensor& x) {
                 const auto* symbol = dynamic_cast<const ProgramSymbol*>(x.symbol().get());
                 return symbol != nullptr && symbol->program() == program.shared;
               });
  api.property("lod_level", "The number of levels in its LoD.", [](const Tensor& self) {
    return static_cast<int64_t>(self.is_symbol()
                                    ? ProgramSymbol::of({"Program"}, self).variable().lod_level
                                    : lod_level(self));
  });
  api.internal("operator_slots(type)",
               "Returns the names of an operator's inputs, and of its outputs.",
               [](const std::string& type) {
                 const auto listed = [](const Names& names) {
                   return std::vector<std::string>(names.list().begin(), names.list().end());
                 };
                 return std::vector{listed(operator_named(type).inputs),
                                    listed(operator_named(type).outputs)};
               });
  api.internal("append_operator(program, type, inputs, outputs, attrs, must_infer=False)",
               "Appends one of Paddle's operators to the open block.", append_operator);
  api.internal(
      "apply_operator(type, inputs, outputs, attrs)",
      "Runs one of Paddle's operators, and makes the output tensors stand for its results.",
      apply_operator);
  api.internal("add_block(program)", "Returns a new block inside the open one.",
               [](const ProgramHandle& program) {
                 return static_cast<int64_t>(program->add_block({"Program"}));
               });
  api.internal("open_block(program, block)",
               "Has what follows go into a block, and returns the one before.",
               [](const ProgramHandle& program, int64_t block) {
                 return static_cast<int64_t>(program->open_block(static_cast<size_t>(block)));
               });
  api.internal(
      "block_results(program, block)", "Returns the variables that a block gives.",
      [](const ProgramHandle& program, int64_t block) {
        Tensors symbols;
        for (const VariableId id : program->blocks().at(static_cast<size_t>(block)).results)
          symbols.push_back(program->symbol(id));
        return symbols;
      });
  api.internal("constant_of(variable)",
               "Returns the tensor that a variable holds for good, or None.",
               [](const Tensor& symbol) {
                 const Variable& variable = ProgramSymbol::of({"Program"}, symbol).variable();
                 const bool is_constant = variable.source == Variable::Source::Constant;
                 return is_constant ? std::optional(variable.constant.detach()) : std::nullopt;
               });
  api.internal("append_while(program, condition, body)",
               "Appends a loop whose body writes to the variables outside it.", append_while);
  api.internal("append_branch(program, condition, body)",
               "Appends a block that runs if the condition holds.", append_branch);
  api.internal(
      "append_scan(program, body, sequences, slices, first, states, results, outputs, reverse)",
      "Appends a loop over the first axis of the sequences.", append_scan);
});

}  // namespace
}  // namespace umiak::python
