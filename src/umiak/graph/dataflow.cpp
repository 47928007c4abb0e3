#include "umiak/graph/dataflow.h"

#include <algorithm>
#include <set>

namespace umiak {
namespace {

void collect(const Program& program, const Operation& operation, bool reads, VariableIds& ids) {
  for (const auto& [slot, bound] : reads ? operation.inputs : operation.outputs) {
    ids.insert(ids.end(), bound.begin(), bound.end());
  }
  for (const size_t index : operation.blocks()) {
    const Block& block = program.blocks()[index];
    for (const auto& inner : block.operations) collect(program, *inner, reads, ids);
    if (reads) ids.insert(ids.end(), block.results.begin(), block.results.end());
  }
}

}  // namespace

VariableIds reads_of(const Program& program, const Operation& operation) {
  VariableIds ids;
  collect(program, operation, true, ids);
  return ids;
}

VariableIds writes_of(const Program& program, const Operation& operation) {
  VariableIds ids;
  collect(program, operation, false, ids);
  return ids;
}

VariableIds state_of(const Program& program) {
  std::set<VariableId> state;
  for (const Block& block : program.blocks()) {
    for (const auto& operation : block.operations) {
      // In testing it writes its statistics back as they are.
      if (operation->type == "batch_norm") continue;
      for (const auto& [slot, ids] : operation->outputs) state.insert(ids.begin(), ids.end());
    }
  }
  std::erase_if(state, [&](VariableId id) {
    const Variable& variable = program.variable(id);
    return variable.source != Variable::Source::Scope || variable.kind != Cell::Kind::Dense;
  });
  return {state.begin(), state.end()};
}

void GradientReach::add(const VariableIds& ids) {
  for (const VariableId id : ids) {
    const Variable& variable = program_.variable(id);
    const bool stopped = blocked_[id] || (variable.stop_gradient_set && variable.stop_gradient);
    if (!stopped && is_inexact(variable.spec.dtype)) reached_[id] = true;
  }
}

void GradientReach::block(const VariableIds& ids) {
  for (const VariableId id : ids) blocked_[id] = true;
}

bool GradientReach::pass(const Operation& operation) {
  if (!operation.differentiable) return false;
  const auto is_reached = [&](VariableId id) { return reaches(id); };
  if (std::ranges::none_of(writes_of(program_, operation), is_reached)) return false;
  add(reads_of(program_, operation));
  return true;
}

}  // namespace umiak
