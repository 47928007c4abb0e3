#include "umiak/graph/executor.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>

#include "umiak/autograd/engine.h"
#include "umiak/autograd/sink.h"
#include "umiak/dispatch/mode.h"
#include "umiak/dispatch/profile.h"
#include "umiak/graph/control_flow.h"
#include "umiak/graph/operator_context.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kBetweenPolls{50};

/// The fed value under the declared shape, which it must have but for axes of size 1.
Tensor fit_feed(const Variable& variable, const Tensor& value) {
  const Check check{"feed"};
  const Shape& declared = variable.spec.shape;
  if (!variable.checks_feed) return value;
  check.value(value.dtype() == variable.spec.dtype, "variable '", variable.name, "' is ",
              variable.spec.dtype, " and was fed ", value.dtype());
  if (value.is_sparse() || agree(declared, value.shape())) return value;

  Shape shape = value.shape();
  while (shape.rank() < declared.rank() && declared[shape.rank()] == 1) shape.push_back(1);
  while (shape.rank() > declared.rank() && shape.back() == 1) shape = shape.erase(shape.rank() - 1);
  check.value(agree(declared, shape), "variable '", variable.name, "' has shape ", declared,
              " and was fed ", value.shape());
  Tensor fitted = reshape(value, shape);
  fitted.set_lod(value.lod());
  return fitted;
}

std::string built_at(const Operation& operation) {
  return operation.origin.empty() ? "" : ", built at " + operation.origin;
}

/// The values of one run.
class Frame {
 public:
  Frame(const Plan& plan, Scope& scope, const RunOptions& options)
      : plan_(plan), scope_(scope), options_(options), values_(plan.variables.size()) {}

  Tensors run(const Feeds& feeds) {
    for (const Plan::Input& input : plan_.inputs) set(input.id, load(input, feeds));
    run(plan_.main);

    Tensors results;
    for (const VariableId id : plan_.fetches)
      results.push_back(to_place(to_dense(get(Check{"fetch"}, id)).detach(), options_.place));
    std::vector<std::pair<VariableId, Tensor>> stored;
    for (const VariableId id : assigned_) stored.emplace_back(id, values_[id].detach());
    values_.clear();
    lists_.clear();
    for (Tensor& result : results) result = make_private(std::move(result));
    for (auto& [id, value] : stored) value = make_private(std::move(value));
    for (const auto& [id, value] : stored) scope_.var(plan_.variables[id].name)->write(value);
    return results;
  }

  Tensors run_eagerly(const Feeds& inputs) {
    is_eager_ = true;
    for (const Plan::Input& input : plan_.inputs) {
      const Variable& variable = plan_.variables[input.id];
      const auto given = inputs.find(variable.name);
      values_[input.id] = given == inputs.end()
                              ? load(input, {})
                              : fit_feed(variable, to_place(given->second, options_.place));
    }
    run(plan_.main);
    Tensors results = get(Check{"fetch"}, plan_.fetches);
    std::ranges::transform(results, results.begin(), distinct);
    return results;
  }

 private:
  bool is_persistable(VariableId id) const {
    return !is_eager_ && plan_.variables[id].source == Variable::Source::Scope;
  }

  /// Undefined for a table or a list, which stays in the scope: operators change those piecemeal.
  Tensor load(const Plan::Input& input, const Feeds& feeds) const {
    const Variable& variable = plan_.variables[input.id];
    if (variable.source == Variable::Source::Constant) {
      // One on the CPU stays there until an op needs it, and an optimizer's rate never moves.
      const Tensor constant = variable.constant.detach();
      return constant.place().is_gpu() ? to_place(constant, options_.place) : constant;
    }
    if (const auto fed = feeds.find(variable.name); fed != feeds.end()) {
      return fit_feed(variable, to_place(fed->second.detach(), options_.place));
    }
    if (input.is_optional) return {};
    const Check check{input.reader ? std::string_view(input.reader->type) : "fetch"};
    const auto origin = [&] { return input.reader ? built_at(*input.reader) : ""; };
    if (variable.source == Variable::Source::Feed) {
      check.fail(ErrorKind::Value, "variable '", variable.name, "' was not fed", origin());
    }
    const std::shared_ptr<Cell> cell = scope_.find(variable.name);
    if (!cell || !cell->is_initialized()) {
      check.fail(ErrorKind::Value, "variable '", variable.name,
                 "' is not initialised (has the startup program run in this scope?)", origin());
    }
    cell->move_to(options_.place);
    return cell->kind() == Cell::Kind::Dense ? cell->read(check, variable.name).detach() : Tensor();
  }

  Tensor get(const Check& check, VariableId id) const {
    if (values_[id].defined()) return values_[id];
    const std::string& name = plan_.variables[id].name;
    const std::shared_ptr<Cell> cell = is_persistable(id) ? scope_.find(name) : nullptr;
    if (!cell) check.fail(ErrorKind::Value, "variable '", name, "' has no value");
    return cell->read(check, name);
  }

  Tensors get(const Check& check, const VariableIds& ids) const {
    Tensors tensors;
    tensors.reserve(ids.size());
    for (const VariableId id : ids) tensors.push_back(get(check, id));
    return tensors;
  }

  /// Gives a variable its value, and the value the variable's `stop_gradient` where that was set.
  void set(VariableId id, Tensor value) {
    const Variable& variable = plan_.variables[id];
    if (variable.stop_gradient_set && value.defined() && value.is_dense()) {
      const bool tracked = is_eager_ ? value.needs_gradient() && !variable.stop_gradient
                                     : plan_.is_differentiated[id];
      if (tracked != value.needs_gradient()) {
        value = value.detach();
        value.set_stop_gradient(!tracked);
      }
    }
    values_[id] = std::move(value);
  }

  void set(const Check& check, const VariableIds& ids, Tensors values) {
    check.value(values.size() == ids.size(), "gave ", values.size(), " results in place of ",
                ids.size());
    for (size_t i = 0; i < ids.size(); ++i) {
      set(ids[i], std::move(values[i]));
      if (is_persistable(ids[i])) assigned_.insert(ids[i]);
    }
  }

  Tensors run(const Plan::Sequence& sequence) {
    for (const Plan::Step& step : sequence.steps) {
      if (!has_gradients_) poll();
      const bool taped = is_eager_ ? grad_enabled() && step.operation->differentiable : step.taped;
      const ModeGuard mode({.grad_enabled = taped});
      std::visit([&](const auto& action) { perform(step, action); }, step.operation->action);
      for (const VariableId id : step.last_uses) {
        values_[id] = {};
        if (plan_.variables[id].is_list()) lists_.erase(id);
      }
    }
    return get(Check{"block"}, sequence.results);
  }

  /// Runs `work`, adding to its errors which operation they come from.
  template <class Work>
  void located(const Operation& operation, const Work& work) const {
    try {
      const Stopwatch timing(Event::Kind::Operation, operation.type);
      work(Check{operation.type});
    } catch (const Error& error) {
      std::string names;
      for (const auto& [slot, ids] : operation.inputs) {
        for (const VariableId id : ids)
          names += (names.empty() ? " of " : ", ") + plan_.variables[id].name;
      }
      throw Error(error.kind(), std::string(error.what()) + " [operator " + operation.type + names +
                                    built_at(operation) + "]");
    }
  }

  void perform(const Plan::Step& step, const Operation::Call& call) {
    located(*step.operation, [&](const Check& check) {
      // A call without results, such as an optimizer's, is there to write to its inputs.
      if (step.outputs.empty()) {
        for (const VariableId id : step.inputs) set_apart(id);
      }
      const Tensors inputs = get(check, step.inputs);
      Tensors results = call(inputs);
      for (size_t i = 0; i < std::min(results.size(), step.outputs.size()); ++i) {
        if (must_copy(step.outputs[i], results[i], step.inputs)) {
          results[i] = clone(results[i]);
        } else if (std::ranges::any_of(inputs, std::bind_front(&Tensor::is, results[i]))) {
          results[i] = distinct(results[i]);
        }
      }
      set(check, step.outputs, std::move(results));
    });
  }

  /// A fetched view of a parameter must not show an update that comes after it.
  bool must_copy(VariableId id, const Tensor& result, const VariableIds& inputs) const {
    const auto is_source = [&](VariableId input) {
      const Tensor& value = values_[input];
      return value.defined() && value.array().storage() == result.array().storage();
    };
    return plan_.is_fetched[id] && result.is_dense() && std::ranges::any_of(inputs, is_source);
  }

  /// Moves a persistable variable to new memory, if this run may yet read the old through a view or
  /// the tape.
  void set_apart(VariableId id) {
    Tensor& value = values_[id];
    if (!is_persistable(id) || !value.defined() || !value.is_dense()) return;
    const std::shared_ptr<Storage>& storage = value.array().storage();
    const long own_references = assigned_.contains(id) ? 1 : 2;  // the scope has the second
    if (storage.use_count() <= own_references) return;
    const auto shares = [&](const Tensor& other) {
      return other.defined() && other.array().storage() == storage;
    };
    if (!tape_kept_ && std::ranges::count_if(values_, shares) == 1) return;
    const Tensor moved = clone(value.detach());
    if (value.needs_gradient()) moved.set_edge(value.edge());
    value = moved;
    assigned_.insert(id);
  }

  void perform(const Plan::Step& step, Operation::Named definition) {
    located(*step.operation, [&](const Check& check) {
      if (definition->is_function()) return compute(check, step, *definition);
      const Operation& operation = *step.operation;
      std::map<VariableId, std::shared_ptr<Cell>> cells;
      const auto bind = [&](const Slots<VariableId>& slots) {
        Slots<BoundVariable> bound;
        for (const auto& [slot, ids] : slots) {
          for (const VariableId id : ids) {
            if (!cells.contains(id)) cells[id] = cell_for(id);
            bound[slot].push_back({plan_.variables[id].name, cells[id]});
          }
        }
        return bound;
      };
      for (const auto& [slot, ids] : operation.outputs) {
        // An operator may update an output in place, and a feed or another variable may share it.
        for (const VariableId id : ids) {
          if (values_[id].defined() && !is_persistable(id))
            values_[id] = make_private(std::move(values_[id]));
        }
      }
      const Slots<BoundVariable> inputs = bind(operation.inputs);
      run_operator(*definition, inputs, bind(operation.outputs), operation.attributes,
                   options_.place);
      for (const auto& [slot, ids] : operation.outputs) {
        for (const VariableId id : ids) {
          const std::string& name = plan_.variables[id].name;
          const Cell& cell = *cells[id];
          const bool in_scope = is_persistable(id) && cells[id] == scope_.find(name);
          const bool stays = !cell.is_initialized() || cell.kind() == Cell::Kind::List ||
                             (in_scope && cell.kind() != Cell::Kind::Dense);
          set(id, stays ? Tensor() : cell.read(check, name));
          // The scope must not be left holding a history.
          if (is_persistable(id) && !stays && (!in_scope || cell.values().needs_gradient())) {
            assigned_.insert(id);
          }
        }
      }
    });
  }

  /// Runs an operator that only gives results. It is not asked for those that nothing reads.
  void compute(const Check& check, const Plan::Step& step, const OperatorDefinition& definition) {
    const Operation& operation = *step.operation;
    Slots<BoundVariable> inputs;
    for (const auto& [slot, ids] : operation.inputs) {
      for (const VariableId id : ids)
        inputs[slot].push_back({plan_.variables[id].name, cell_for(id)});
    }
    Slots<BoundVariable> outputs;
    std::vector<std::pair<VariableId, const Cell*>> results;
    const bool has_choice = definition.outputs.list().size() > 1;
    for (const auto& [slot, ids] : operation.outputs) {
      for (const VariableId id : ids) {
        if (has_choice && std::ranges::count(step.last_uses, id) > 0) continue;
        outputs[slot].push_back({plan_.variables[id].name, std::make_shared<Cell>()});
        results.emplace_back(id, outputs[slot].back().cell.get());
      }
    }
    run_operator(definition, inputs, outputs, operation.attributes, options_.place);
    for (const auto& [id, cell] : results) {
      if (!cell->is_initialized()) continue;
      Tensor result = cell->read(check, plan_.variables[id].name, Cell::Rows::Any);
      for (const auto& [slot, ids] : operation.inputs) {
        if (must_copy(id, result, ids)) result = clone(result);
      }
      set(id, std::move(result));
      if (is_persistable(id)) assigned_.insert(id);
    }
  }

  /// Where an operator finds a variable. A parameter on the tape must come with its history.
  std::shared_ptr<Cell> cell_for(VariableId id) {
    const Tensor& value = values_[id];
    const bool in_scope = is_persistable(id) && !assigned_.contains(id) &&
                          !(value.defined() && grad_enabled() && value.needs_gradient());
    if (in_scope) return scope_.var(plan_.variables[id].name);
    auto cell = std::make_shared<Cell>();
    if (plan_.variables[id].is_list()) {
      cell->require({"Executor.run"}, Cell::Kind::List);
      return lists_.try_emplace(id, cell).first->second;
    }
    if (value.defined()) cell->write(value);
    return cell;
  }

  void perform(const Plan::Step& step, Operation::Gradient /*action*/) {
    located(*step.operation, [&](const Check& check) {
      const auto slot = [&](const char* name) {
        return get(check, step.operation->inputs.at(name));
      };
      const Tensors sources = slot("Sources");
      const Tensors constants = slot("Constants");
      Tensors grads = grad(slot("Targets"), sources, slot("Seeds"),
                           {step.keeps_tape, step.taped, true, constants});
      tape_kept_ = step.keeps_tape;
      has_gradients_ = true;
      for (size_t i = 0; i < grads.size(); ++i) {
        if (!grads[i].defined()) grads[i] = zeros_like(sources[i]);
      }
      set(check, step.outputs, std::move(grads));
    });
  }

  void perform(const Plan::Step& step, Operation::Branch /*action*/) {
    bool choice = false;
    located(*step.operation,
            [&](const Check& check) { choice = holds(check, get(check, step.inputs[0])); });
    Tensors results = run(step.blocks[choice ? 0 : 1]);
    std::ranges::transform(results, results.begin(), distinct);
    set(Check{"cond"}, step.outputs, std::move(results));
  }

  void perform(const Plan::Step& step, Operation::Loop /*action*/) {
    const Check check{"while"};
    set(check, step.outputs, get(check, step.inputs));
    while (holds(check, run(step.blocks[0])[0])) {
      set(check, step.outputs, run(step.blocks[1]));
      poll();
    }
  }

  void perform(const Plan::Step& step, const Operation::Scan& scan) {
    const Check check{step.operation->type};
    std::vector<Tensors> inputs;
    located(*step.operation, [&](const Check& /*check*/) {
      for (const Tensor& sequence : get(check, step.inputs)) {
        inputs.push_back(unstack(sequence, 0));
        check.value(!inputs[0].empty() && inputs.back().size() == inputs[0].size(),
                    "its inputs must have one number of steps, and at least one");
      }
    });
    const size_t count = inputs[0].size();
    std::vector<Tensors> outputs(step.outputs.size(), Tensors(count));
    Tensors states = get(check, step.operation->inputs.at("Initial"));
    for (size_t done = 0; done < count; ++done) {
      const size_t at = scan.reverse ? count - 1 - done : done;
      for (size_t i = 0; i < inputs.size(); ++i) set(scan.slices[i], std::move(inputs[i][at]));
      set(check, scan.states, std::move(states));
      states = run(step.blocks[0]);
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i][at] = states[scan.states.size() + i];
      states.resize(scan.states.size());
      poll();
    }
    Tensors stacked;
    for (const Tensors& steps : outputs) stacked.push_back(stack(steps, 0));
    set(check, step.outputs, std::move(stacked));
  }

  void poll() {
    if (!options_.poll || Clock::now() < last_poll_ + kBetweenPolls) return;
    options_.poll();
    last_poll_ = Clock::now();
  }

  const Plan& plan_;
  Scope& scope_;
  const RunOptions& options_;
  Tensors values_;
  std::map<VariableId, std::shared_ptr<Cell>> lists_;
  /// The persistable variables whose values the scope does not have yet.
  std::set<VariableId> assigned_;
  /// Whether a backward pass has run and left the tape to another.
  bool tape_kept_ = false;
  /// Whether the caller's mode decides what is taped, and nothing lives in the scope.
  bool is_eager_ = false;
  /// Whether a backward pass has run. The updates that follow one must not be cut short.
  bool has_gradients_ = false;
  Clock::time_point last_poll_ = Clock::now();
};

}  // namespace

Tensors run(const Plan& plan, Scope& scope, const Feeds& feeds, const RunOptions& options) {
  const ModeGuard eager({.grad_enabled = false});
  const PlaceGuard here(options.place);
  return Frame(plan, scope, options).run(feeds);
}

Tensors run_eagerly(const Plan& plan, const Feeds& inputs, const RunOptions& options) {
  const PlaceGuard here(options.place);
  Scope empty;
  return Frame(plan, empty, options).run_eagerly(inputs);
}

}  // namespace umiak
