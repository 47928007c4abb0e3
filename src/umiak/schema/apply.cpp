#include "umiak/schema/apply.h"

#include "umiak/graph/rehearsal.h"
#include "umiak/schema/releases.h"

namespace umiak::schema {
namespace {

/// For each result, the variables in its slot: those of its operand, or new ones from `make`.
template <class Variable, class Make>
Slots<Variable> outputs_for(const Schema& schema, const Arguments& arguments,
                            const Slots<Variable>& inputs, const Make& make) {
  constexpr int64_t kLongestList = 1 << 20;
  Slots<Variable> outputs;
  for (const Result& result : schema.results) {
    if (result.target.empty()) continue;
    std::vector<Variable>& variables = outputs[result.target];
    // The caller writes the first result, so that the write enters its operand's history.
    if (result.operand && &result != schema.results.data()) {
      const auto operand = inputs.find(schema.operands()[*result.operand]->target);
      if (operand != inputs.end()) variables = operand->second;
      continue;
    }
    const int64_t count = result.is_list ? schema.row->adapter.list_size(arguments) : 1;
    Check{schema.name}.value(count > 0 && count <= kLongestList, "cannot give ", count, " tensors");
    for (int64_t i = 0; i < count; ++i) variables.push_back(make(result, i));
  }
  return outputs;
}

template <class Variable, class Read>
std::vector<Tensors> results_in(const Schema& schema, Slots<Variable>& outputs, const Read& read) {
  std::vector<Tensors> results;
  for (const Result& result : schema.results) {
    Tensors& tensors = results.emplace_back();
    for (const Variable& variable : outputs[result.target]) {
      if (Tensor value = read(variable); value.defined()) tensors.push_back(std::move(value));
    }
  }
  return results;
}

std::vector<Tensors> run(const Schema& schema, const Arguments& arguments) {
  Slots<BoundVariable> inputs;
  std::optional<Place> place;
  for (const auto& [slot, tensors] : arguments.inputs) {
    for (const Tensor& tensor : tensors) {
      inputs[slot].push_back({slot, std::make_shared<Cell>()});
      inputs[slot].back().cell->write(tensor);
      if (!place || tensor.place().is_gpu()) place = tensor.place();
    }
  }
  Slots<BoundVariable> outputs =
      outputs_for(schema, arguments, inputs, [](const Result& result, int64_t position) {
        return BoundVariable{std::string(result.name) + std::to_string(position),
                             std::make_shared<Cell>()};
      });
  run_operator(*schema.definition, inputs, outputs, arguments.attributes,
               place.value_or(default_place()));
  return results_in(schema, outputs, [&](const BoundVariable& output) {
    return output.cell->is_initialized() ? output.cell->read({schema.name}, output.name) : Tensor();
  });
}

std::vector<Tensors> append(const Schema& schema, const Arguments& arguments, TensorList all) {
  const Check check{schema.name};
  Program& program = program_for(check, all);
  Operation operation{.type = std::string(schema.definition->type),
                      .action = schema.definition,
                      .attributes = arguments.attributes,
                      .differentiable = grad_enabled()};
  for (const auto& [slot, tensors] : arguments.inputs)
    operation.inputs[slot] = program.resolve(check, tensors);
  const bool stops = !grad_enabled() || std::ranges::none_of(all, &Tensor::needs_gradient);
  const auto declare = [&](const Result& /*result*/, int64_t /*position*/) {
    return program.declare(
        {.name = program.fresh_name(schema.name), .stop_gradient = stops, .has_spec = false});
  };
  Slots<VariableId> outputs = outputs_for(schema, arguments, operation.inputs, declare);
  operation.outputs = outputs;
  infer_outputs(program, operation);
  program.append(std::move(operation));
  return results_in(schema, outputs, [&](VariableId id) {
    return program.variable(id).has_spec ? program.symbol(id) : Tensor();
  });
}

}  // namespace

std::vector<Tensors> apply(const Schema& schema, Arguments arguments) {
  const NamedAttributes& fixed = schema.row->adapter.fixed;
  arguments.attributes.insert(fixed.begin(), fixed.end());
  for (const std::string_view flag : flags_of_release(*schema.definition, kPaddle33))
    arguments.attributes.emplace(flag, Scalar(true));
  Tensors all;
  for (const auto& [slot, tensors] : arguments.inputs)
    all.insert(all.end(), tensors.begin(), tensors.end());
  const bool is_recorded =
      mode().recorder != nullptr || std::ranges::any_of(all, &Tensor::is_symbol);
  return is_recorded ? append(schema, arguments, all) : run(schema, arguments);
}

}  // namespace umiak::schema
