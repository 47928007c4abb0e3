#pragma once

#include <map>
#include <set>

#include "umiak/graph/executor.h"

namespace umiak {

/// ", built at FILE:LINE" for an error message, or nothing.
std::string built_at(const Operation& operation);

/// The values of one run, and what of them the scope is still to get.
class Frame {
 public:
  /// In an eager run the caller's mode decides what is taped, and nothing lives in the scope.
  Frame(const Plan& plan, Scope& scope, Place place, const Feeds& feeds, bool is_eager);

  bool is_eager() const { return is_eager_; }

  Tensor get(const Check& check, VariableId id) const;
  Tensors get(const Check& check, const VariableIds& ids) const;

  /// What an operation has just given. Those that it left in the scope are undefined.
  Tensors outputs_of(const Operation& operation) const;

  /// Gives a variable its value, and the value the variable's `stop_gradient` where that was set.
  void set(VariableId id, Tensor value);
  /// The same for results, of which the scope is to get the persistable ones.
  void set(const Check& check, const VariableIds& ids, Tensors values);
  void assign(VariableId id, Tensor value);

  /// Frees a variable that nothing reads any more.
  void release(VariableId id);

  /// A fetched view of a parameter must not show an update that comes after it.
  bool must_copy(VariableId id, const Tensor& result, const VariableIds& inputs) const;

  /// Moves a persistable variable to new memory, if this run may yet read the old through a view or
  /// the tape.
  void set_apart(VariableId id);

  /// An operator may update an output in place, and a feed or another variable may share it.
  void prepare_output(VariableId id);

  /// Where an operator finds a variable. A parameter on the tape must come with its history.
  std::shared_ptr<Cell> cell_for(VariableId id);

  /// Takes what an operator left in such a cell.
  void take_output(const Check& check, VariableId id, const std::shared_ptr<Cell>& cell);

  /// Whether a backward pass has run and left the tape to another.
  void set_tape_kept(bool is_kept) { tape_kept_ = is_kept; }

  /// Ends the run: writes what it assigned to the scope, and returns the fetched variables.
  Tensors commit();

 private:
  bool is_persistable(VariableId id) const {
    return !is_eager_ && plan_.variables[id].source == Variable::Source::Scope;
  }

  /// Undefined for a table or a list, which stays in the scope: operators change those piecemeal.
  Tensor load(const Plan::Input& input, const Feeds& feeds) const;

  const Plan& plan_;
  Scope& scope_;
  Place place_;
  bool is_eager_;
  Tensors values_;
  std::map<VariableId, std::shared_ptr<Cell>> lists_;
  /// The persistable variables whose values the scope does not have yet.
  std::set<VariableId> assigned_;
  bool tape_kept_ = false;
};

}  // namespace umiak
