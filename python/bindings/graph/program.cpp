// Programs, as `umiak.static` builds, inspects and runs them.

#include "bindings/graph/program.h"

#include <set>

#include "bindings/graph/eager_state.h"
#include "bindings/graph/scope.h"
#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"
#include "bindings/machinery/origin.h"
#include "bindings/tensor/numpy.h"
#include "umiak/dispatch/mode.h"
#include "umiak/graph/control_flow.h"
#include "umiak/graph/dataflow.h"
#include "umiak/graph/executor.h"
#include "umiak/graph/inlining.h"
#include "umiak/ops/shape/py_layer.h"

namespace umiak::python {
namespace {

constexpr std::array<std::string_view, 3> kRoles{"forward", "backward", "optimize"};

std::string text_of(nb::handle value) {
  return from_python<std::string>(value, {"Program", "a name"});
}

void set_recorder(const std::optional<ProgramHandle>& program) {
  thread_local std::shared_ptr<Program> kept;
  kept = program ? program->shared : nullptr;
  mode().recorder = kept.get();
  has_recorded = has_recorded || kept;
}

const Block& block_of(const ProgramHandle& program, int64_t index) {
  Check{"Program"}.index(index >= 0 && index < std::ssize(program->blocks()), "there is no block ",
                         index);
  return program->blocks()[static_cast<size_t>(index)];
}

nb::dict describe(const Program& program, const Operation& operation) {
  const auto names_in = [&](const Slots<VariableId>& slots) {
    nb::dict described;
    for (const auto& [slot, ids] : slots) {
      nb::list names;
      for (const VariableId id : ids) names.append(to_python(program.variable(id).name));
      if (!ids.empty()) described[slot.c_str()] = names;
    }
    return described;
  };
  nb::dict attributes;
  for (const auto& [name, value] : operation.attributes)
    attributes[name.c_str()] = attribute_to_python(value);
  const std::vector<size_t> blocks = operation.blocks();
  if (!blocks.empty()) {
    attributes["sub_blocks"] =
        nb::tuple(to_python(std::vector<int64_t>(blocks.begin(), blocks.end())));
  }

  nb::dict described;
  described["type"] = to_python(operation.type);
  described["inputs"] = names_in(operation.inputs);
  described["outputs"] = names_in(operation.outputs);
  described["attrs"] = attributes;
  described["role"] = Convert<std::string>::to(kRoles[static_cast<size_t>(operation.role)]);
  described["origin"] = to_python(operation.origin);
  return described;
}

Tensor feed_from(nb::handle value, const Variable& variable) {
  if (const Tensor* tensor = as_tensor(value)) return (tensor->array(), tensor->detach());
  if (const std::shared_ptr<Cell> cell = as_cell(value))
    return cell->read({"feed"}, variable.name).detach();
  const ModeGuard at_once({.grad_enabled = false});
  // Python's numbers have no dtype of their own to disagree with the variable's.
  return is_numpy_array(value) ? to_tensor(value) : to_tensor(value, variable.spec.dtype);
}

Tensors call_program(const ProgramHandle& program, nb::handle inputs,
                     const std::vector<std::string>& fetches) {
  Feeds given;
  Place place;
  for (const auto& [key, value] : dict_of(inputs, {"TranslatedLayer", "inputs"})) {
    const Tensor& tensor = given[text_of(key)] =
        from_python<Tensor>(value, {"TranslatedLayer", "an input"});
    if (tensor.place().is_gpu()) place = tensor.place();
  }
  Tensors all;
  for (const auto& [name, tensor] : given) all.push_back(tensor);
  if (mode().recorder != nullptr || std::ranges::any_of(all, &Tensor::is_symbol)) {
    const Check check{"TranslatedLayer"};
    return inline_program(check, program_for(check, all), *program.shared, given, fetches);
  }
  return run_eagerly(*program->plan(fetches, false), given, {place, raise_for_signals});
}

nb::list run_program(const ProgramHandle& program, nb::handle scope_object, nb::handle feed,
                     const std::vector<std::string>& fetches, bool return_numpy, bool prune,
                     Place place) {
  Scope& scope = as_scope(scope_object, {"Executor.run", "scope"});
  const PlaceGuard there(place);
  Feeds feeds;
  for (const auto& [key, value] : dict_of(feed, {"Executor.run", "feed"})) {
    const std::string name = text_of(key);
    const std::optional<VariableId> id = program->find(name);
    const auto source = id ? program->variable(*id).source : Variable::Source::Computed;
    if (id && (source == Variable::Source::Feed || source == Variable::Source::Scope)) {
      feeds.emplace(name, feed_from(value, program->variable(*id)));
      continue;
    }
    Check{"feed"}.value(!id, "variable '", name, "' is computed by the program, and cannot be fed");
    if (PyErr_WarnFormat(PyExc_UserWarning, 2, "feed: the program has no variable %R", key.ptr()) !=
        0) {
      throw nb::python_error();
    }
  }
  const std::shared_ptr<const Plan> plan = program->plan(fetches, prune);
  Tensors results;
  {
    const Unlocked unlocked;
    results = run(*plan, scope, feeds, {place, raise_for_signals});
  }

  nb::list fetched;
  for (const Tensor& result : results) {
    if (return_numpy) {
      fetched.append(as_numpy(result.array()));
      continue;
    }
    auto cell = std::make_shared<Cell>();
    cell->write(result);
    fetched.append(wrap_cell(std::move(cell)));
  }
  return fetched;
}

/// Removes what the targets do not need, but for assertions. Returns the variables that are left.
std::vector<std::string> prune(const ProgramHandle& program,
                               const std::vector<std::string>& targets) {
  std::set<VariableId> needed;
  for (const std::string& name : targets) {
    const std::optional<VariableId> id = program->find(name);
    if (!id) Check{"prune"}.fail(ErrorKind::Value, "the program has no variable '", name, "'");
    needed.insert(*id);
  }
  const auto operations = program->blocks()[0].operations;
  for (size_t position = operations.size(); position-- > 0;) {
    const Operation& operation = *operations[position];
    const VariableIds writes = writes_of(*program.shared, operation);
    if (writes.empty()
            ? operation.role != Role::Forward
            : std::ranges::none_of(writes, [&](auto id) { return needed.contains(id); })) {
      program->remove(0, position);
      continue;
    }
    const VariableIds reads = reads_of(*program.shared, operation);
    needed.insert(reads.begin(), reads.end());
    needed.insert(writes.begin(), writes.end());
  }
  std::vector<std::string> names;
  names.reserve(needed.size());
  for (const VariableId id : needed) names.push_back(program->variable(id).name);
  return names;
}

void define_building(Api& api) {
  api.internal("new_program()", "Returns an empty program.",
               [] { return ProgramHandle{Program::create()}; });
  api.internal("clone_program(program, for_test)", "Returns a copy.",
               [](const ProgramHandle& program, bool for_test) {
                 return ProgramHandle{program->clone(for_test)};
               });
  api.internal("prune_program(program, targets)",
               "Removes what the targets do not need, and returns the names of what they do.",
               prune);
  api.internal("set_recorder(program)", "Has this thread's ops go into a program, or run at once.",
               set_recorder);
  api.internal("is_recording()", "Returns whether this thread's ops go into a program.",
               [] { return mode().recorder != nullptr; });
  api.internal("resolve_variable(program, tensor)", "Returns the program's variable for a tensor.",
               [](const ProgramHandle& program, const Tensor& tensor) {
                 return to_python(program->symbol(program->resolve({"Program"}, tensor)));
               });
  api.internal("remove_operation(program, block, position)", "Removes an operation from a block.",
               [](const ProgramHandle& program, int64_t block, int64_t position) {
                 program->remove(static_cast<size_t>(block), static_cast<size_t>(position));
               });
  api.internal("set_optimizing(program, optimizing)",
               "Sets whether what follows is part of an update, and returns whether it was.",
               [](const ProgramHandle& program, bool optimizing) {
                 return program->set_role(optimizing ? Role::Optimize : Role::Forward) ==
                        Role::Optimize;
               });
  api.internal("cond(pred, true_fn, false_fn)", "Returns the tensors of one function or the other.",
               [](const Tensor& predicate, nb::handle if_true, nb::handle if_false) {
                 const PlaceGuard users_own(std::nullopt);
                 const auto branch = [](nb::handle function) {
                   return [function] {
                     return from_python<Tensors>(function(), {"cond", "a result"});
                   };
                 };
                 return cond(predicate, branch(if_true), branch(if_false));
               });
  api.internal(
      "while_loop(test, body, state)", "Returns the state when the test first fails.",
      [](nb::handle test, nb::handle body, const Tensors& start) {
        const PlaceGuard users_own(std::nullopt);
        return while_loop(
            [&](const Tensors& state) -> Tensor {
              return from_python<Tensor>(test(to_python(state)), {"while_loop", "the condition"});
            },
            [&](const Tensors& state) {
              return from_python<Tensors>(body(to_python(state)), {"while_loop", "a result"});
            },
            start);
      });
}

void define_inspection(Api& api) {
  api.internal(
      "program_id(program)", "Returns a number that no other live program has.",
      [](const ProgramHandle& program) { return reinterpret_cast<int64_t>(program.shared.get()); });
  api.internal("program_of(variable)", "Returns the program that a variable belongs to.",
               [](const Tensor& variable) {
                 return ProgramHandle{ProgramSymbol::of({"Program"}, variable).program()};
               });
  api.internal("same_variable(first, second)", "Returns whether two programs' variables are one.",
               [](const Tensor& first, const Tensor& second) {
                 return ProgramSymbol::of({"Program"}, first).variable().identity ==
                        ProgramSymbol::of({"Program"}, second).variable().identity;
               });
  api.internal("find_variable(program, label)", "Returns the variable of that name, or None.",
               [](const ProgramHandle& program, const std::string& name) {
                 const std::optional<VariableId> id = program->find(name);
                 return id ? std::optional(program->symbol(*id)) : std::nullopt;
               });
  api.internal("block_variables(program, block)", "Returns the variables of a block.",
               [](const ProgramHandle& program, int64_t block) {
                 Tensors symbols;
                 for (VariableId id = 0; id < program->variables().size(); ++id) {
                   if (std::cmp_equal(program->variable(id).block, block))
                     symbols.push_back(program->symbol(id));
                 }
                 return symbols;
               });
  api.internal("block_parents(program)", "Returns the block that each block lies in.",
               [](const ProgramHandle& program) {
                 std::vector<int64_t> parents;
                 for (const Block& block : program->blocks())
                   parents.push_back(static_cast<int64_t>(block.parent));
                 parents[0] = -1;
                 return parents;
               });
  api.internal(
      "current_block(program)", "Returns the block that is being built.",
      [](const ProgramHandle& program) { return static_cast<int64_t>(program->current_block()); });
  api.internal(
      "block_operations(program, block, first=0)",
      "Returns a dict for each operation from `first` on; a negative one counts from the end.",
      [](const ProgramHandle& program, int64_t block, int64_t first) {
        const auto& operations = block_of(program, block).operations;
        const int64_t count = std::ssize(operations);
        nb::list described;
        for (int64_t i = first < 0 ? std::max<int64_t>(count + first, 0) : first; i < count; ++i) {
          described.append(describe(*program.shared, *operations[static_cast<size_t>(i)]));
        }
        return described;
      });
}

const Family kPrograms([](Api& api) {
  const nb::class_<ProgramHandle> handle(api.module(), "ProgramHandle");
  set_origin_finder(find_origin);
  define_building(api);
  define_inspection(api);
  api.internal("run_program(program, scope, feed, fetches, return_numpy, prune, place)",
               "Runs a program without the GIL, and returns what was fetched.", run_program);
  api.internal("state_of(program)", "Returns the names of the variables that a run carries on.",
               [](const ProgramHandle& program) {
                 std::vector<std::string> names;
                 for (const VariableId id : state_of(*program.shared))
                   names.push_back(program->variable(id).name);
                 return names;
               });
  api.internal(
      "py_layer_result(result, inputs)",
      "Returns a PyLayer's result for an exported model, where its gradient raises.",
      [](const Tensor& result, const Tensors& inputs) { return py_layer_result(result, inputs); });
  api.internal("call_program(program, inputs, fetches)",
               "Runs a program as eager code, on its feeds and persistable variables by name.",
               call_program);
});

}  // namespace

void raise_for_signals() {
  const Locked gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace umiak::python
