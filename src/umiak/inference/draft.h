#pragma once

// What the passes share: a block that is being rewritten, and what is known of its variables.

#include "umiak/graph/operator_context.h"
#include "umiak/graph/program.h"

namespace umiak::inference {

/// The values that no run changes.
using Constants = std::map<VariableId, Tensor>;

/// What it knows of readers and writers is true of the block as the pass found it.
class Draft {
 public:
  Draft(Program& program, size_t block, const VariableIds& fetches, Constants& constants);

  size_t size() const { return operations_.size(); }

  /// Null if it has been removed.
  const Operation* at(size_t position) const { return operations_[position].get(); }

  /// The same, but null too unless it is one of Paddle's operators and of one of these types.
  const Operation* named(size_t position, const Names& types) const;

  /// Null unless there is a position, and it has a call of that type.
  template <class Call>
  const Call* call_at(std::optional<size_t> position) const {
    const Operation* operation = position ? at(*position) : nullptr;
    const auto* call = operation ? std::get_if<Operation::Call>(&operation->action) : nullptr;
    return call ? call->template target<Call>() : nullptr;
  }

  const Variable& variable(VariableId id) const { return program_.variable(id); }

  /// Undefined unless it is a constant.
  Tensor constant(VariableId id) const;
  void set_constant(VariableId id, const Tensor& value) { constants_[id] = value; }

  /// Whether it belongs to this block and gets one value, before anything reads it.
  bool is_assigned_once(VariableId id) const;

  /// Whether, besides, only this block's operations see that value.
  bool is_private(VariableId id) const { return is_assigned_once(id) && !uses_of(id).escapes; }

  /// Whether nothing ever reads it.
  bool is_unread(VariableId id) const;

  /// The position of the one operation that writes it, if it is assigned once.
  std::optional<size_t> writer(VariableId id) const;

  /// The positions of the operations that read it, in order, once for each time that they do.
  const std::vector<size_t>& readers(VariableId id) const { return uses_of(id).readers; }

  std::optional<size_t> only_reader(VariableId id) const;
  bool dies_at(VariableId id, size_t position) const;
  bool is_written_between(VariableId id, size_t first, size_t last) const;

  /// Null unless it is a sum of two, whose attribute `axis` has no effect on the declared ranks.
  const Operation* plain_sum(size_t position) const;

  /// For a `copy` that is written at `position`: has its readers read `x` instead, if they all can,
  /// and returns whether so.
  bool forward(VariableId x, VariableId copy, size_t position);

  /// Gives the value that is written at `position` a variable of its own, if another operator of
  /// that type next writes over it and only operators read it.
  void rename_until_rewritten(VariableId id, size_t position);

  void remove(size_t position) { operations_[position] = nullptr; }
  void replace(size_t position, Operation operation);
  void replace(size_t position, std::string type, Operation::Call call, VariableIds inputs,
               VariableIds outputs);

  /// Makes it the program's block.
  void commit();

 private:
  struct Uses {
    std::vector<size_t> readers;
    std::vector<size_t> writers;
    bool escapes = false;
  };

  /// Every variable of the block's operations has them.
  const Uses& uses_of(VariableId id) const { return uses_.at(id); }

  bool is_named(size_t position) const;
  void substitute(size_t position, Slots<VariableId> Operation::* side, VariableId from,
                  VariableId to);

  Program& program_;
  size_t block_;
  Constants& constants_;
  std::vector<std::shared_ptr<const Operation>> operations_;
  std::map<VariableId, Uses> uses_;
};

/// Calls `rewrite` for each position. One that throws an Error must have changed nothing.
void try_each(Draft& draft, void (*rewrite)(Draft&, size_t));

/// Throws if there is no such variable.
VariableId id_of(const Program& program, const std::string& name);

/// Whether it is a batch norm that uses its stored statistics.
bool is_frozen_batch_norm(const Operation& operation);

/// The variables of all slots, in the slots' order.
VariableIds all_of(const Slots<VariableId>& slots);

/// The variable of a slot that has just one.
std::optional<VariableId> one_of(const Slots<VariableId>& slots, std::string_view slot);

/// The variable that takes an operator's first result.
std::optional<VariableId> result_of(const Operation& operation);

/// Runs one of Paddle's operators. Inputs and results are in the order of `all_of`, and a result
/// that it does not give is undefined.
Tensors evaluate(const Operation& operation, TensorList inputs);

/// For reading an operation's attributes as its operator does. It refers to the operation.
OperatorContext attributes_of(const Operation& operation);

}  // namespace umiak::inference
