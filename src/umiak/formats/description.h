#pragma once

// A program as a file describes it, and Paddle's protobuf form of that: ProgramDesc.

#include <optional>

#include "umiak/graph/operator.h"

namespace umiak {

/// Paddle's numbers for what a variable holds.
enum class VariableType : uint8_t {
  Dense = 7,
  Rows = 8,
  Feeds = 9,
  Fetches = 10,
  StepScopes = 11,
  RankTable = 12,
  List = 13,
};

struct VariableDescription {
  std::string name;
  VariableType type = VariableType::Dense;
  Spec spec;
  size_t lod_level = 0;
  bool persistable = false;
  bool checks_feed = false;
};

struct OperatorDescription {
  std::string type;
  Slots<std::string> inputs;
  Slots<std::string> outputs;
  NamedAttributes attributes;
  /// The attributes that are lists of strings.
  Slots<std::string> texts;
  std::optional<size_t> sub_block;
};

struct BlockDescription {
  int64_t parent = -1;
  std::vector<VariableDescription> variables;
  std::vector<OperatorDescription> operators;
};

using ProgramDescription = std::vector<BlockDescription>;

ProgramDescription parse_program(const Check& check, std::string_view bytes);
std::string serialize_program(const ProgramDescription& program);

/// A TensorDesc. Its sizes may be kUnknown.
Spec parse_spec(const Check& check, std::string_view bytes);
std::string serialize_spec(const Spec& spec);

}  // namespace umiak
