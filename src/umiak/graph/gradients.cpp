#include "umiak/graph/gradients.h"

#include <ranges>

#include "umiak/dispatch/mode.h"
#include "umiak/graph/dataflow.h"
#include "umiak/ops/creation/creation.h"

namespace umiak {
namespace {

/// Gives what is recorded in its scope the role of the backward pass.
class BackwardRole {
 public:
  explicit BackwardRole(Program& program)
      : program_(program), before_(program.set_role(Role::Backward)) {}
  BackwardRole(const BackwardRole&) = delete;
  BackwardRole& operator=(const BackwardRole&) = delete;
  ~BackwardRole() { program_.set_role(before_); }

 private:
  Program& program_;
  Role before_;
};

VariableId declare_gradient(Program& program, VariableId source) {
  const std::string stem = program.variable(source).name + "@GRAD";
  std::string name = stem;
  for (int number = 1; program.find(name); ++number) name = stem + "_" + std::to_string(number);
  return program.declare(
      {.name = name, .spec = program.variable(source).spec, .stop_gradient = false});
}

}  // namespace

Tensors append_gradients(TensorList targets, TensorList sources, TensorList seeds,
                         TensorList constants) {
  const Check check{"gradients"};
  check.value(!targets.empty(), "needs at least one target");
  check.value(seeds.empty() || seeds.size() == targets.size(), "got ", seeds.size(),
              " gradients for ", targets.size(), " targets");
  Program& program = *ProgramSymbol::of(check, targets[0]).program();
  if (program.current_block() != 0) {
    check.fail(ErrorKind::NotImplemented, "cannot be taken inside a branch or a loop");
  }
  const ModeGuard recording({.recorder = &program});
  const BackwardRole role(program);

  Operation operation{"backward", Operation::Gradient{}};
  operation.inputs["Targets"] = program.resolve(check, targets);
  operation.inputs["Constants"] = program.resolve(check, constants);
  const VariableIds source_ids = program.resolve(check, sources);
  for (size_t i = 0; i < targets.size(); ++i) {
    const Tensor seed = seeds.empty() || !seeds[i].defined() ? ones_like(targets[i]) : seeds[i];
    check.value(agree(seed.shape(), targets[i].shape()), "a target of shape ", targets[i].shape(),
                " needs a gradient of that shape, got ", seed.shape());
    operation.inputs["Seeds"].push_back(program.resolve(check, seed));
  }

  GradientReach reach(program);
  reach.block(operation.inputs["Constants"]);
  reach.add(operation.inputs["Targets"]);
  for (const auto& earlier : std::views::reverse(program.blocks()[0].operations))
    reach.pass(*earlier);

  Tensors gradients;
  VariableIds& reached = operation.inputs["Sources"];
  VariableIds& results = operation.outputs["Out"];
  for (const VariableId source : source_ids) {
    gradients.emplace_back();
    if (!reach.reaches(source) || program.variable(source).stop_gradient) continue;
    reached.push_back(source);
    results.push_back(declare_gradient(program, source));
    gradients.back() = program.symbol(results.back());
  }
  program.append(std::move(operation));
  return gradients;
}

}  // namespace umiak
