#include "umiak/graph/control_flow.h"

#include <algorithm>

#include "umiak/dispatch/mode.h"
#include "umiak/graph/program.h"

namespace umiak {
namespace {

const Tensor& checked_predicate(const Check& check, const Tensor& predicate) {
  check.type(predicate.dtype() == DType::Bool && agree(predicate.size(), 1),
             "the condition must be one bool, got ", predicate.dtype(), predicate.shape());
  return predicate;
}

bool is_recorded(TensorList tensors) {
  return mode().recorder != nullptr || std::ranges::any_of(tensors, &Tensor::is_symbol);
}

/// Specs that describe both lists of variables, which `what` names in an error.
std::vector<Spec> common_specs(const Check& check, const Program& program, const VariableIds& first,
                               const VariableIds& second, std::string_view what) {
  check.value(first.size() == second.size(), what, " have ", first.size(), " and ", second.size(),
              " tensors");
  std::vector<Spec> specs;
  for (size_t i = 0; i < first.size(); ++i) {
    Spec spec = program.variable(first[i]).spec;
    const Spec& other = program.variable(second[i]).spec;
    check.value(spec.dtype == other.dtype && spec.shape.rank() == other.shape.rank(), what,
                " differ in tensor ", i, ": ", spec.dtype, spec.shape, " and ", other.dtype,
                other.shape);
    for (int axis = 0; axis < spec.shape.rank(); ++axis) {
      if (spec.shape[axis] != other.shape[axis]) spec.shape[axis] = kUnknown;
    }
    specs.push_back(spec);
  }
  return specs;
}

Tensors symbols_of(Program& program, const VariableIds& ids) {
  Tensors symbols;
  for (const VariableId id : ids) symbols.push_back(program.symbol(id));
  return symbols;
}

size_t close(const Check& check, Program& program, const RecordedBlock& block) {
  check.index(block.index > 0 && block.index < program.blocks().size() &&
                  program.blocks()[block.index].parent == program.current_block(),
              "block ", block.index, " does not lie in the open one");
  program.within_block(block.index, [&] {
    program.set_results(block.index, program.resolve(check, block.results));
  });
  return block.index;
}

Tensors finish_cond(const Check& check, Program& program, VariableId chooser,
                    Operation::Branch branch) {
  const std::vector<Spec> specs =
      common_specs(check, program, program.blocks()[branch.if_true].results,
                   program.blocks()[branch.if_false].results, "the branches' results");
  const VariableIds outputs = program.declare_outputs(check.op, specs, !grad_enabled());
  program.append({"cond", branch, {{"X", {chooser}}}, {{"Out", outputs}}, {}, grad_enabled()});
  return symbols_of(program, outputs);
}

Tensors finish_loop(const Check& check, Program& program, const VariableIds& starts,
                    const VariableIds& carried, Operation::Loop loop) {
  // A size that the body changes is unknown after the loop.
  const std::vector<Spec> specs =
      common_specs(check, program, carried, program.blocks()[loop.body].results,
                   "the loop variables and the body's results");
  program.append({"while", loop, {{"X", starts}}, {{"Out", carried}}, {}, grad_enabled()});
  const auto pass_on = [](TensorList values) { return Tensors(values.begin(), values.end()); };
  return program.record({"while_result", {}, pass_on, grad_enabled()}, symbols_of(program, carried),
                        specs);
}

}  // namespace

bool holds(const Check& check, const Tensor& predicate) {
  return checked_predicate(check, predicate).item().integer() != 0;
}

Tensors cond(const Tensor& predicate, const std::function<Tensors()>& if_true,
             const std::function<Tensors()>& if_false) {
  const Check check{"cond"};
  if (!is_recorded({&predicate, 1})) return holds(check, predicate) ? if_true() : if_false();

  Program& program = program_for(check, {&predicate, 1});
  const VariableId chooser = program.resolve(check, checked_predicate(check, predicate));
  const Operation::Branch branch{program.record_block(check, if_true),
                                 program.record_block(check, if_false)};
  return finish_cond(check, program, chooser, branch);
}

Tensors append_cond(const Tensor& predicate, const RecordedBlock& if_true,
                    const RecordedBlock& if_false) {
  const Check check{"cond"};
  Program& program = program_for(check, {&predicate, 1});
  return finish_cond(check, program, program.resolve(check, checked_predicate(check, predicate)),
                     {close(check, program, if_true), close(check, program, if_false)});
}

Tensors while_loop(const std::function<Tensor(const Tensors&)>& test,
                   const std::function<Tensors(const Tensors&)>& body, Tensors state) {
  const Check check{"while_loop"};
  check.value(!state.empty(), "needs at least one loop variable");
  if (!is_recorded(state)) {
    while (holds(check, test(state))) {
      Tensors next = body(state);
      check.value(next.size() == state.size(), "the loop variables and the body's results have ",
                  state.size(), " and ", next.size(), " tensors");
      state = std::move(next);
    }
    return state;
  }

  Program& program = program_for(check, state);
  const VariableIds starts = program.resolve(check, state);
  std::vector<Spec> specs;
  for (const Tensor& start : state) specs.push_back(start.spec());
  const VariableIds carried = program.declare_outputs("while", specs, !grad_enabled());
  const Operation::Loop loop{
      program.record_block(
          check,
          [&] { return Tensors{checked_predicate(check, test(symbols_of(program, carried)))}; }),
      program.record_block(check, [&] { return body(symbols_of(program, carried)); })};
  return finish_loop(check, program, starts, carried, loop);
}

Tensors append_while_loop(const Tensor& predicate, TensorList start, TensorList carried,
                          const RecordedBlock& body) {
  const Check check{"while_loop"};
  Program& program = program_for(check, {&predicate, 1});
  check.value(start.size() == carried.size(), "each loop variable needs a start");
  const Operation::Loop loop{
      program.record_block(check, [&] { return Tensors{checked_predicate(check, predicate)}; }),
      close(check, program, body)};
  return finish_loop(check, program, program.resolve(check, start), program.resolve(check, carried),
                     loop);
}

void append_assert(const Tensor& predicate, const std::string& message) {
  const Check check{"assert"};
  const auto run = [check, message](TensorList inputs) {
    check.value(holds(check, inputs[0]), message);
    return Tensors{};
  };
  program_for(check, {&predicate, 1})
      .record({check.op, {{"message", message}}, run}, {&checked_predicate(check, predicate), 1},
              {});
}

}  // namespace umiak
