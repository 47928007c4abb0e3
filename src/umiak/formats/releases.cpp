#include "umiak/formats/releases.h"

#include <set>

#include "umiak/operators/operators.h"

namespace umiak {
namespace {

struct Change {
  int64_t since;
  std::string_view type;
  const char* flag;
};

constexpr std::array kChanges{
    Change{kPaddle2, "elementwise_mod", "floors"},
    Change{kPaddle2, "strided_slice", "open_stop"},
    Change{kPaddle3, "elementwise_floordiv", "floors"},
    Change{kPaddle3, "round", "ties_to_even"},
};

}  // namespace

void follow_release(ProgramDescription& program, int64_t release) {
  if (release < kPaddle2) return;
  register_builtin_operators();
  // Rank 0 came to one operator after another, and some builds state no release. Up to 2.6, then,
  // what a result is declared to be decides.
  std::set<std::string_view> scalars;
  for (const BlockDescription& block : program) {
    for (const VariableDescription& variable : block.variables) {
      if (variable.spec.shape.empty()) scalars.insert(variable.name);
    }
  }
  const auto gives_scalar = [&](const OperatorDescription& op) {
    const auto found = op.outputs.find(find_operator(op.type).outputs.list()[0]);
    return found != op.outputs.end() && !found->second.empty() &&
           scalars.contains(found->second[0]);
  };
  for (BlockDescription& block : program) {
    for (OperatorDescription& op : block.operators) {
      for (const auto& [since, type, flag] : kChanges) {
        if (release >= since && op.type == type) op.attributes[flag] = Scalar(true);
      }
      if (has_operator(op.type) && find_operator(op.type).attributes.contains("allows_rank_0") &&
          (release >= kPaddle26 || gives_scalar(op))) {
        op.attributes["allows_rank_0"] = Scalar(true);
      }
    }
  }
}

}  // namespace umiak
