#include "umiak/formats/releases.h"

#include "umiak/operators/operators.h"

namespace umiak {
namespace {

/// A flag that the releases in [since, until) set.
struct Change {
  std::string_view type;
  const char* flag;
  int64_t since;
  int64_t until = INT64_MAX;
};

constexpr std::array kChanges{
    Change{"elementwise_mod", "floors", kPaddle2},
    Change{"dot", "allows_rank_0", kPaddle25},
    Change{"elementwise_floordiv", "floors", kPaddle26},
    Change{"set_value", "open_stop", kPaddle2, kPaddle3},
    Change{"strided_slice", "open_stop", kPaddle2, kPaddle3},
    Change{"grid_sampler", "ties_to_even", kPaddle32},
    Change{"round", "ties_to_even", kPaddle31},
};

}  // namespace

void follow_release(ProgramDescription& program, int64_t release) {
  if (release < kPaddle2) return;
  register_builtin_operators();
  std::map<std::string_view, const Spec*> declared;
  for (const BlockDescription& block : program) {
    for (const VariableDescription& variable : block.variables)
      declared[variable.name] = &variable.spec;
  }
  for (BlockDescription& block : program) {
    for (OperatorDescription& op : block.operators) {
      for (const auto& [type, flag, since, until] : kChanges) {
        if (op.type == type && release >= since && release < until)
          op.attributes[flag] = Scalar(true);
      }
      if (!has_operator(op.type) || !find_operator(op.type).attributes.contains("allows_rank_0"))
        continue;
      // Rank 0 and wider sums came to one operator after another, and some builds state no release.
      // What the result is declared to be tells.
      const auto out = op.outputs.find("Out");
      const Spec* result =
          out == op.outputs.end() || out->second.empty() ? nullptr : declared[out->second[0]];
      if (release >= kPaddle26 || (result != nullptr && result->shape.empty()))
        op.attributes["allows_rank_0"] = Scalar(true);
      if (op.type == "reduce_sum" && result != nullptr && result->dtype == DType::Int64)
        op.attributes["out_dtype"] = Scalar(code_of(DType::Int64));
    }
  }
}

}  // namespace umiak
