#include "umiak/graph/inlining.h"

#include <set>

#include "umiak/dispatch/mode.h"
#include "umiak/graph/dataflow.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/shape/copy.h"

namespace umiak {
namespace {

class Inliner {
 public:
  Inliner(const Check& check, Program& outer, const Program& inner)
      : check_(check), outer_(outer), inner_(inner), blocks_{{0, outer.current_block()}} {}

  /// The caller's tensors stay as they are, so one that the program writes to is copied.
  void bind(const std::map<std::string, Tensor, std::less<>>& inputs) {
    std::set<VariableId> written;
    for (const auto& operation : inner_.blocks()[0].operations) {
      for (const VariableId id : writes_of(inner_, *operation)) written.insert(id);
    }
    const ModeGuard recording({grad_enabled(), &outer_});
    for (const auto& [name, given] : inputs) {
      const VariableId id = find(name);
      const Variable& variable = inner_.variable(id);
      check_.value(!variable.checks_feed || (given.dtype() == variable.spec.dtype &&
                                             agree(given.shape(), variable.spec.shape)),
                   "input '", name, "' must be ", variable.spec.dtype, variable.spec.shape,
                   ", got ", given.dtype(), given.shape());
      variables_[id] = outer_.resolve(check_, written.contains(id) ? clone(given) : given);
    }
  }

  void survey(const std::vector<std::string>& fetches) {
    for (const std::string& name : fetches) read_.insert(find(name));
    for (const auto& operation : inner_.blocks()[0].operations) {
      for (const VariableId id : reads_of(inner_, *operation)) read_.insert(id);
      for (const VariableId id : writes_of(inner_, *operation)) written_.insert(id);
    }
  }

  void copy_operations(size_t block) {
    for (const auto& original : inner_.blocks()[block].operations) {
      // Paddle 2 hands on all that a loop assigns, to variables that start with any rank and dtype.
      const auto is_read = [&](VariableId id) { return read_.contains(id); };
      if (original->type == "assign" && std::ranges::none_of(writes_of(inner_, *original), is_read))
        continue;
      Operation operation = *original;
      if (is_plain_detach(operation)) {
        operation.type = "assign";
        operation.action = &find_operator(operation.type);
      }
      for (auto* slots : {&operation.inputs, &operation.outputs}) {
        for (auto& [slot, ids] : *slots) ids = own(ids);
      }
      if (auto* branch = std::get_if<Operation::Branch>(&operation.action)) {
        *branch = {copy_block(branch->if_true), copy_block(branch->if_false)};
      } else if (auto* loop = std::get_if<Operation::Loop>(&operation.action)) {
        *loop = {copy_block(loop->test), copy_block(loop->body)};
      } else if (auto* scan = std::get_if<Operation::Scan>(&operation.action)) {
        *scan = {copy_block(scan->body), own(scan->slices), own(scan->states), scan->reverse};
      }
      operation.differentiable = operation.differentiable && grad_enabled();
      outer_.append(std::move(operation));
    }
  }

  Tensor fetch(const std::string& name) { return outer_.symbol(own(find(name))); }

 private:
  VariableId find(const std::string& name) const {
    const std::optional<VariableId> id = inner_.find(name);
    if (!id) check_.fail(ErrorKind::Value, "the program has no variable '", name, "'");
    return *id;
  }

  /// Paddle 2's `detach` shares memory, which an export cannot. Without a write, a copy serves.
  bool is_plain_detach(const Operation& operation) const {
    const auto is_constant = [&](VariableId id) {
      return written_.count(id) ==
             (inner_.variable(id).source == Variable::Source::Computed ? 1 : 0);
    };
    return operation.type == "share_data" &&
           std::holds_alternative<Operation::Named>(operation.action) &&
           std::ranges::all_of(reads_of(inner_, operation), is_constant) &&
           std::ranges::all_of(writes_of(inner_, operation), is_constant);
  }

  size_t copy_block(size_t block) {
    const size_t copy = blocks_[block] = outer_.add_block(check_);
    outer_.within_block(copy, [&] {
      copy_operations(block);
      outer_.set_results(copy, own(inner_.blocks()[block].results));
    });
    return copy;
  }

  VariableId own(VariableId id) {
    if (const auto found = variables_.find(id); found != variables_.end()) return found->second;
    Variable variable = inner_.variable(id);
    check_.value(variable.source == Variable::Source::Computed, "variable '", variable.name,
                 "' was not given");
    variable.name = outer_.fresh_name("loaded");
    variable.identity = 0;
    outer_.within_block(blocks_.at(variable.block),
                        [&] { variables_[id] = outer_.declare(std::move(variable)); });
    return variables_[id];
  }

  VariableIds own(VariableIds ids) {
    for (VariableId& id : ids) id = own(id);
    return ids;
  }

  Check check_;
  Program& outer_;
  const Program& inner_;
  std::map<size_t, size_t> blocks_;
  std::set<VariableId> read_;
  std::multiset<VariableId> written_;
  std::map<VariableId, VariableId> variables_;
};

}  // namespace

Tensors inline_program(const Check& check, Program& outer, const Program& inner,
                       const std::map<std::string, Tensor, std::less<>>& inputs,
                       const std::vector<std::string>& fetches) {
  Inliner inliner(check, outer, inner);
  inliner.bind(inputs);
  inliner.survey(fetches);
  inliner.copy_operations(0);
  Tensors results;
  for (const std::string& name : fetches) results.push_back(inliner.fetch(name));
  return results;
}

}  // namespace umiak
