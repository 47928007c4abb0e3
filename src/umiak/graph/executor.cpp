#include "umiak/graph/executor.h"

#include <algorithm>
#include <chrono>
#include <functional>

#include "umiak/autograd/engine.h"
#include "umiak/autograd/sink.h"
#include "umiak/dispatch/fusion/fusion.h"
#include "umiak/dispatch/mode.h"
#include "umiak/dispatch/observer.h"
#include "umiak/dispatch/profile.h"
#include "umiak/graph/control_flow.h"
#include "umiak/graph/frame.h"
#include "umiak/graph/operator_context.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kBetweenPolls{50};

/// Performs a plan's steps on a frame.
class Interpreter {
 public:
  Interpreter(const Plan& plan, Frame& frame, const RunOptions& options)
      : plan_(plan), frame_(frame), options_(options) {}

  Tensors run(const Plan::Sequence& sequence) {
    for (const Plan::Step& step : sequence.steps) {
      if (!has_gradients_) poll();
      const bool taped =
          frame_.is_eager() ? grad_enabled() && step.operation->differentiable : step.taped;
      const ModeGuard mode({.grad_enabled = taped});
      std::visit([&](const auto& action) { perform(step, action); }, step.operation->action);
      if (const auto show = observer.load(std::memory_order_relaxed)) {
        const Operation& operation = *step.operation;
        show({operation.type, frame_.outputs_of(operation), operation.origin});
      }
      for (const VariableId id : step.last_uses) frame_.release(id);
    }
    return frame_.get(Check{"block"}, sequence.results);
  }

 private:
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
        for (const VariableId id : step.inputs) frame_.set_apart(id);
      }
      const Tensors inputs = frame_.get(check, step.inputs);
      Tensors results = call(inputs);
      for (size_t i = 0; i < std::min(results.size(), step.outputs.size()); ++i) {
        if (frame_.must_copy(step.outputs[i], results[i], step.inputs)) {
          results[i] = clone(results[i]);
        } else if (std::ranges::any_of(inputs, std::bind_front(&Tensor::is, results[i]))) {
          results[i] = distinct(results[i]);
        }
      }
      frame_.set(check, step.outputs, std::move(results));
    });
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
            if (!cells.contains(id)) cells[id] = frame_.cell_for(id);
            bound[slot].push_back({plan_.variables[id].name, cells[id]});
          }
        }
        return bound;
      };
      for (const auto& [slot, ids] : operation.outputs) {
        for (const VariableId id : ids) frame_.prepare_output(id);
      }
      const Slots<BoundVariable> inputs = bind(operation.inputs);
      run_operator(*definition, inputs, bind(operation.outputs), operation.attributes,
                   options_.place);
      for (const auto& [slot, ids] : operation.outputs) {
        for (const VariableId id : ids) frame_.take_output(check, id, cells[id]);
      }
    });
  }

  /// Runs an operator that only gives results. It is not asked for those that nothing reads.
  void compute(const Check& check, const Plan::Step& step, const OperatorDefinition& definition) {
    const Operation& operation = *step.operation;
    Slots<BoundVariable> inputs;
    for (const auto& [slot, ids] : operation.inputs) {
      for (const VariableId id : ids)
        inputs[slot].push_back({plan_.variables[id].name, frame_.cell_for(id)});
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
        if (frame_.must_copy(id, result, ids)) result = clone(result);
      }
      frame_.assign(id, std::move(result));
    }
  }

  void perform(const Plan::Step& step, Operation::Gradient /*action*/) {
    located(*step.operation, [&](const Check& check) {
      const auto slot = [&](const char* name) {
        return frame_.get(check, step.operation->inputs.at(name));
      };
      const Tensors sources = slot("Sources");
      const Tensors constants = slot("Constants");
      Tensors grads = grad(slot("Targets"), sources, slot("Seeds"),
                           {step.keeps_tape, step.taped, true, constants});
      frame_.set_tape_kept(step.keeps_tape);
      has_gradients_ = true;
      for (size_t i = 0; i < grads.size(); ++i) {
        if (!grads[i].defined()) grads[i] = zeros_like(sources[i]);
      }
      frame_.set(check, step.outputs, std::move(grads));
    });
  }

  void perform(const Plan::Step& step, Operation::Branch /*action*/) {
    bool choice = false;
    located(*step.operation,
            [&](const Check& check) { choice = holds(check, frame_.get(check, step.inputs[0])); });
    Tensors results = run(step.blocks[choice ? 0 : 1]);
    std::ranges::transform(results, results.begin(), distinct);
    frame_.set(Check{"cond"}, step.outputs, std::move(results));
  }

  void perform(const Plan::Step& step, Operation::Loop /*action*/) {
    const Check check{"while"};
    frame_.set(check, step.outputs, frame_.get(check, step.inputs));
    while (holds(check, run(step.blocks[0])[0])) {
      frame_.set(check, step.outputs, run(step.blocks[1]));
      poll();
    }
  }

  void perform(const Plan::Step& step, const Operation::Scan& scan) {
    const Check check{step.operation->type};
    std::vector<Tensors> inputs;
    located(*step.operation, [&](const Check& /*check*/) {
      for (const Tensor& sequence : frame_.get(check, step.inputs)) {
        inputs.push_back(unstack(sequence, 0));
        check.value(!inputs[0].empty() && inputs.back().size() == inputs[0].size(),
                    "its inputs must have one number of steps, and at least one");
      }
    });
    const size_t count = inputs[0].size();
    std::vector<Tensors> outputs(step.outputs.size(), Tensors(count));
    Tensors states = frame_.get(check, step.operation->inputs.at("Initial"));
    for (size_t done = 0; done < count; ++done) {
      const size_t at = scan.reverse ? count - 1 - done : done;
      for (size_t i = 0; i < inputs.size(); ++i)
        frame_.set(scan.slices[i], std::move(inputs[i][at]));
      frame_.set(check, scan.states, std::move(states));
      states = run(step.blocks[0]);
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i][at] = states[scan.states.size() + i];
      states.resize(scan.states.size());
      poll();
    }
    Tensors stacked;
    for (const Tensors& steps : outputs) stacked.push_back(stack(steps, 0));
    frame_.set(check, step.outputs, std::move(stacked));
  }

  void poll() {
    if (!options_.poll || Clock::now() < last_poll_ + kBetweenPolls) return;
    options_.poll();
    last_poll_ = Clock::now();
  }

  const Plan& plan_;
  Frame& frame_;
  const RunOptions& options_;
  /// Whether a backward pass has run. The updates that follow one must not be cut short.
  bool has_gradients_ = false;
  Clock::time_point last_poll_ = Clock::now();
};

}  // namespace

Tensors run(const Plan& plan, Scope& scope, const Feeds& feeds, const RunOptions& options) {
  const ModeGuard eager({.grad_enabled = false});
  const PlaceGuard here(options.place);
  const FusionGuard fusion(fusion_is_enabled);
  Frame frame(plan, scope, options.place, feeds, false);
  Interpreter(plan, frame, options).run(plan.main);
  return frame.commit();
}

Tensors run_eagerly(const Plan& plan, const Feeds& inputs, const RunOptions& options) {
  const PlaceGuard here(options.place);
  const FusionGuard fusion(fusion_is_enabled);
  Scope empty;
  Frame frame(plan, empty, options.place, inputs, true);
  Interpreter(plan, frame, options).run(plan.main);
  Tensors results = frame.get(Check{"fetch"}, plan.fetches);
  std::ranges::transform(results, results.begin(), distinct);
  return results;
}

}  // namespace umiak
