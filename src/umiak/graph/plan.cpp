#include "umiak/graph/plan.h"

#include <algorithm>
#include <ranges>

#include "umiak/graph/dataflow.h"

namespace umiak {
namespace {

constexpr std::string_view kGradSuffix = "@GRAD";

bool is_gradient(const std::shared_ptr<const Operation>& operation) {
  return std::holds_alternative<Operation::Gradient>(operation->action);
}

VariableIds slot_of(const Slots<VariableId>& slots, std::string_view name) {
  const auto found = slots.find(name);
  return found == slots.end() ? VariableIds{} : found->second;
}

void tape_blocks(Plan::Step& step) {
  for (Plan::Sequence& block : step.blocks) {
    for (Plan::Step& inner : block.steps) {
      inner.taped = step.taped && inner.operation->differentiable;
      tape_blocks(inner);
    }
  }
}

}  // namespace

Plan::Plan(const Program& program, const std::vector<std::string>& fetch_names, bool prune)
    : variables(program.variables()) {
  Check{"Executor.run"}.value(program.current_block() == 0, "the program is still being built");
  Operations operations = program.blocks()[0].operations;
  for (const std::string& name : fetch_names)
    fetches.push_back(find_fetch(program, name, operations));
  is_fetched.resize(variables.size());
  for (const VariableId id : fetches) is_fetched[id] = true;
  if (prune) keep_needed(program, operations);
  main = sequence_of(program, 0, operations);
  choose_tape(program);
  find_inputs(program);
}

// Any variable's gradient can be fetched: it is made one more source of the last backward pass.
VariableId Plan::find_fetch(const Program& program, const std::string& name,
                            Operations& operations) {
  const Check check{"Executor.run"};
  if (const std::optional<VariableId> id = program.find(name)) {
    check.value(variables[*id].block == 0, "cannot fetch '", name,
                "', which exists only inside a branch or a loop");
    check.type(!variables[*id].is_list(), "cannot fetch the LoDTensorArray '", name,
               "'; fetch what array_read or tensor_array_to_tensor gives");
    return *id;
  }
  const auto last = std::find_if(operations.rbegin(), operations.rend(), is_gradient);
  const std::optional<VariableId> source =
      name.ends_with(kGradSuffix) ? program.find(name.substr(0, name.size() - kGradSuffix.size()))
                                  : std::nullopt;
  if (!source || last == operations.rend() || variables[*source].stop_gradient) {
    check.fail(ErrorKind::Value, "cannot fetch '", name, "': the program has no such variable");
  }
  auto extended = std::make_shared<Operation>(**last);
  extended->inputs["Sources"].push_back(*source);
  extended->outputs["Out"].push_back(variables.size());
  *last = std::move(extended);
  variables.push_back({.name = name, .spec = variables[*source].spec});
  return variables.size() - 1;
}

void Plan::keep_needed(const Program& program, Operations& operations) const {
  std::vector<bool> needed = is_fetched;
  for (auto& operation : std::views::reverse(operations)) {
    const auto is_needed = [&](VariableId id) { return needed[id]; };
    if (std::ranges::none_of(writes_of(program, *operation), is_needed)) {
      operation = nullptr;
    } else {
      for (const VariableId id : reads_of(program, *operation)) needed[id] = true;
    }
  }
  std::erase(operations, nullptr);
}

Plan::Sequence Plan::sequence_of(const Program& program, size_t block,
                                 const Operations& operations) const {
  Sequence sequence{{}, program.blocks()[block].results};
  for (const auto& operation : operations) {
    Step step{operation, slot_of(operation->inputs, "X"), slot_of(operation->outputs, "Out")};
    for (const size_t inner : operation->blocks()) {
      step.blocks.push_back(sequence_of(program, inner, program.blocks()[inner].operations));
    }
    sequence.steps.push_back(std::move(step));
  }

  // Only its own block frees a variable, since a loop may come back to those of the blocks outside.
  std::vector<bool> outlives = is_fetched;
  for (const VariableId id : sequence.results) outlives[id] = true;
  for (Step& step : std::views::reverse(sequence.steps)) {
    for (const auto touched : {reads_of, writes_of}) {
      for (const VariableId id : touched(program, *step.operation)) {
        const Variable& variable = variables[id];
        if (outlives[id] || variable.block != block || variable.source == Variable::Source::Scope) {
          continue;
        }
        outlives[id] = true;
        step.last_uses.push_back(id);
      }
    }
  }
  return sequence;
}

void Plan::choose_tape(const Program& program) {
  GradientReach reach(program);
  bool later_gradient = false;
  for (Step& step : std::views::reverse(main.steps)) {
    step.taped = reach.pass(*step.operation);
    tape_blocks(step);
    if (!is_gradient(step.operation)) continue;
    step.keeps_tape = std::exchange(later_gradient, true);
    reach.add(step.operation->inputs.at("Targets"));
    // A source may have been computed from variables that all stop gradients.
    for (const VariableId id : step.operation->inputs.at("Sources")) {
      variables[id].stop_gradient_set = true;
    }
  }
  is_differentiated.resize(variables.size());
  for (VariableId id = 0; id < variables.size(); ++id) is_differentiated[id] = reach.reaches(id);
}

void Plan::find_inputs(const Program& program) {
  std::vector<bool> has_value(variables.size());
  const auto need = [&](VariableId id, const std::shared_ptr<const Operation>& reader) {
    if (!has_value[id] && variables[id].source != Variable::Source::Computed &&
        !variables[id].is_list()) {
      inputs.push_back({id, reader});
    }
    has_value[id] = true;
  };
  for (const Step& step : main.steps) {
    for (const VariableId id : reads_of(program, *step.operation)) need(id, step.operation);
    for (const VariableId id : writes_of(program, *step.operation)) {
      const bool may_stay = !has_value[id] && !step.blocks.empty();
      if (may_stay && variables[id].source == Variable::Source::Feed) {
        inputs.push_back({id, step.operation, true});
      }
      has_value[id] = true;
    }
  }
  for (const VariableId id : fetches) need(id, nullptr);
}

}  // namespace umiak
