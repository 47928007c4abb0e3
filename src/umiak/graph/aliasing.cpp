#include "umiak/graph/aliasing.h"

#include <algorithm>
#include <set>

namespace umiak {
namespace {

class Aliases {
 public:
  Aliases(const Check& check, const Program& program)
      : check_(check), program_(program), values_(program.variables().size()) {
    for (Value& value : values_) value = fresh();
  }

  /// Calls are like the turns of a loop that carries the state.
  void follow_calls(const VariableIds& fetches, const VariableIds& states,
                    const VariableIds& nexts) {
    states_ = states;
    const size_t older = allocations_;
    std::vector<size_t> before;
    for (size_t call = 0; call <= states.size(); ++call) {
      follow(0);
      for (const VariableId id : fetches) read(id);
      std::vector<Value> kept;
      for (const VariableId id : nexts) kept.push_back((read(id), values_[id]));
      for (VariableId id = 0; id < values_.size(); ++id) {
        if (program_.variable(id).source != Variable::Source::Constant) values_[id] = fresh();
      }
      for (size_t i = 0; i < states.size(); ++i) values_[states[i]] = std::move(kept.at(i));
      const std::vector<size_t> now = sharing_among(states, older);
      if (std::exchange(before, now) == now) break;
    }
  }

 private:
  void follow(size_t block) {
    for (const auto& operation : program_.blocks()[block].operations) {
      if (const auto* loop = std::get_if<Operation::Loop>(&operation->action)) {
        follow(*operation, *loop);
        continue;
      }
      for (const size_t inner : operation->blocks()) follow(inner);
      if (std::holds_alternative<Operation::Named>(operation->action)) {
        for (const auto& [slot, ids] : operation->inputs) {
          for (const VariableId id : ids) read(id);
        }
      } else if (operation->inputs.contains("X") && operation->outputs.contains("Out")) {
        follow(*operation);
      }
    }
  }

  void read(VariableId id) const {
    if (values_[id].missed == nullptr) return;
    check_.fail(ErrorKind::NotImplemented, "the write in place at ", values_[id].missed->origin,
                " may also change a tensor that shares its memory and is read later, which a "
                "program cannot do; write to a clone, or to that tensor itself, as x[i, j] = v "
                "does and x[i][j] = v does not");
  }

  /// What a variable would be in eager mode.
  struct Value {
    /// The allocations in which it may lie. A variable's first one has the variable's number.
    std::set<size_t> memory;
    enum class Layout : uint8_t { Contiguous, Permuted, Unknown } layout = Layout::Contiguous;
    /// A write that may have changed it.
    const Operation* missed = nullptr;
  };

  Value fresh() { return {{allocations_++}}; }

  /// A value that is only handed on may be stale, as long as nothing reads it in the end.
  Value any_of(const VariableIds& sources) const {
    Value value{{}, Value::Layout::Unknown};
    for (const VariableId id : sources) {
      value.memory.insert(values_[id].memory.begin(), values_[id].memory.end());
      if (value.missed == nullptr) value.missed = values_[id].missed;
    }
    return value;
  }

  VariableId result(size_t block, size_t which) const {
    return program_.blocks()[block].results[which];
  }

  /// Memory moves on by one variable in each turn, and a write shows in the turn after it.
  void follow(const Operation& operation, const Operation::Loop& loop) {
    const VariableIds carried =
        operation.outputs.contains("Out") ? operation.outputs.at("Out") : VariableIds{};
    for (size_t i = 0; i < carried.size(); ++i) {
      values_[carried[i]] = any_of({operation.inputs.at("X")[i]});
    }
    const size_t older = allocations_;
    std::vector<size_t> before;
    for (size_t turn = 0; turn < carried.size() + 1 || turn < 2; ++turn) {
      follow(loop.test);
      read(result(loop.test, 0));
      follow(loop.body);
      std::vector<Value> next;
      for (size_t i = 0; i < carried.size(); ++i) {
        next.push_back(any_of({carried[i], result(loop.body, i)}));
      }
      for (size_t i = 0; i < carried.size(); ++i) values_[carried[i]] = std::move(next[i]);
      const std::vector<size_t> now = sharing_among(carried, older);
      if (std::exchange(before, now) == now && turn > 0) break;
    }
  }

  /// All that a loop's variables take into the next turn, but for the numbers of new allocations.
  std::vector<size_t> sharing_among(const VariableIds& carried, size_t older) const {
    std::vector<size_t> summary;
    for (const VariableId id : carried) {
      const std::set<size_t>& memory = values_[id].memory;
      const auto is_own = [&](size_t allocation) { return memory.contains(allocation); };
      const auto overlaps = [&](VariableId other) {
        return std::ranges::any_of(values_[other].memory, is_own);
      };
      summary.push_back(values_[id].missed != nullptr ? 1 : 0);
      summary.push_back(
          static_cast<size_t>(std::distance(memory.begin(), memory.lower_bound(older))));
      summary.push_back(static_cast<size_t>(std::ranges::count_if(carried, overlaps)));
    }
    return summary;
  }

  void follow(const Operation& operation) {
    static const Names kNoReaders = "shape numel full_like empty_like while_result";
    const VariableIds& inputs = operation.inputs.at("X");
    const VariableIds& outputs = operation.outputs.at("Out");
    if (!kNoReaders.contains(operation.type)) {
      for (const VariableId id : inputs) read(id);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!inputs.empty() && outputs[i] == inputs[0]) {
        write(operation, outputs[i]);
      } else if (std::ranges::count(states_, outputs[i]) == 0) {
        values_[outputs[i]] = output_of(operation, inputs, i);
      }
    }
  }

  Value output_of(const Operation& operation, const VariableIds& inputs, size_t which) {
    if (const auto* branch = std::get_if<Operation::Branch>(&operation.action)) {
      return any_of({result(branch->if_true, which), result(branch->if_false, which)});
    }
    if (operation.type == "while_result") {
      return any_of(operation.outputs.at("Out").size() == 1 ? inputs : VariableIds{inputs[which]});
    }
    if (inputs.empty() || !may_be_view(operation, inputs)) return fresh();
    Value view = any_of({inputs[0]});
    if (values_[inputs[0]].layout == Value::Layout::Contiguous && permutes(operation, inputs[0])) {
      view.layout = Value::Layout::Permuted;
    }
    return view;
  }

  void write(const Operation& operation, VariableId target) {
    const std::set<size_t>& memory = values_[target].memory;
    for (const size_t id : memory) {
      if (id < values_.size() && program_.variable(id).source == Variable::Source::Constant) {
        check_.fail(ErrorKind::NotImplemented, "the write in place at ", operation.origin,
                    " changes a view of a tensor that outlives the call; write to that tensor "
                    "itself, as x[i] = v does");
      }
    }
    const auto is_written = [&](size_t allocation) { return memory.contains(allocation); };
    for (VariableId id = 0; id < values_.size(); ++id) {
      if (id != target && std::ranges::any_of(values_[id].memory, is_written)) {
        values_[id].missed = &operation;
      }
    }
  }

  bool may_be_view(const Operation& operation, const VariableIds& inputs) const {
    static const Names kViews =
        "reshape view_shape view_dtype squeeze unsqueeze flatten transpose narrow share_data "
        "memcpy "
        "as_real as_complex diagonal tensor_unfold as_strided";
    const auto is_number = [&](VariableId id) {
      const Spec& spec = program_.variable(id).spec;
      return spec.shape.rank() <= 1 && is_integer(spec.dtype) &&
             (spec.shape.empty() || has_bounds(operation));
    };
    if (operation.type == "contiguous") return values_[inputs[0]].layout != Value::Layout::Permuted;
    return kViews.contains(operation.type) ||
           (operation.type == "getitem" &&
            std::all_of(inputs.begin() + 1, inputs.end(), is_number));
  }

  /// Whether an index has a tensor for the bound of a slice, which may then have one axis.
  static bool has_bounds(const Operation& getitem) {
    const auto& index = std::get<std::string>(getitem.attributes.at("index"));
    return index.find(":?") != std::string::npos || index.find("?:") != std::string::npos;
  }

  bool permutes(const Operation& operation, VariableId input) const {
    const auto found = operation.attributes.find("perm");
    if (found == operation.attributes.end() || operation.inputs.at("X").size() > 1) return false;
    Dims moved;
    for (const int64_t axis : std::get<Dims>(found->second)) {
      if (program_.variable(input).spec.shape[static_cast<int>(axis)] != 1) moved.push_back(axis);
    }
    return !std::ranges::is_sorted(moved);
  }

  Check check_;
  const Program& program_;
  std::vector<Value> values_;
  VariableIds states_;
  size_t allocations_ = 0;
};

bool writes_in_place(const Block& block) {
  return std::ranges::any_of(block.operations, [](const auto& operation) {
    const auto input = operation->inputs.find("X");
    const auto output = operation->outputs.find("Out");
    return input != operation->inputs.end() && output != operation->outputs.end() &&
           !input->second.empty() && std::ranges::count(output->second, input->second[0]) > 0;
  });
}

}  // namespace

void require_eager_writes(const Check& check, const Program& program,
                          const std::vector<std::string>& fetches,
                          const std::vector<std::string>& states,
                          const std::vector<std::string>& nexts) {
  if (std::ranges::none_of(program.blocks(), writes_in_place)) return;
  const auto ids_of = [&](const std::vector<std::string>& names) {
    VariableIds ids;
    for (const std::string& name : names) {
      if (const std::optional<VariableId> id = program.find(name)) ids.push_back(*id);
    }
    return ids;
  };
  Aliases(check, program).follow_calls(ids_of(fetches), ids_of(states), ids_of(nexts));
}

}  // namespace umiak
