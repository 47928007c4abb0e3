#include "umiak/formats/releases.h"

#include "umiak/schema/schema.h"

namespace umiak {

void follow_release(ProgramDescription& program, int64_t release) {
  if (release < kPaddle2) return;
  schema::register_operators();
  std::map<std::string_view, const Spec*> declared;
  for (const BlockDescription& block : program) {
    for (const VariableDescription& variable : block.variables)
      declared[variable.name] = &variable.spec;
  }
  for (BlockDescription& block : program) {
    for (OperatorDescription& op : block.operators) {
      if (!has_operator(op.type)) continue;
      const OperatorDefinition& definition = find_operator(op.type);
      for (const std::string_view flag : flags_of_release(definition, release))
        op.attributes[std::string(flag)] = Scalar(true);
      if (!definition.attributes.contains("allows_rank_0")) continue;
      // Rank 0 and wider sums came to one operator after another, and some builds state no release.
      // What the result is declared to be tells.
      const auto out = op.outputs.find("Out");
      const Spec* result =
          out == op.outputs.end() || out->second.empty() ? nullptr : declared[out->second[0]];
      if (result != nullptr && result->shape.empty()) op.attributes["allows_rank_0"] = Scalar(true);
      if (op.type == "reduce_sum" && result != nullptr && result->dtype == DType::Int64)
        op.attributes["out_dtype"] = Scalar(code_of(DType::Int64));
    }
  }
}

}  // namespace umiak
