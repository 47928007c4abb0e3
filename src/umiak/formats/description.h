#pragma once

// A program as a file describes it, and Paddle's protobuf form of that: ProgramDesc.

#include <optional>

#include "umiak/graph/operator.h"

namespace umiak {

// What a program's file may have. Each is far above what the largest published models do.
inline constexpr size_t kMostBlocks = 1 << 14;
/// Of operators, and of variables.
inline constexpr size_t kMostEntries = 1 << 20;
/// Of numbers, names and the records that hold them.
inline constexpr size_t kMostFields = 1 << 24;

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
  /// Whether it is a parameter that is not trained, or a value at which gradients were cut off.
  bool is_frozen = false;
};

struct OperatorDescription {
  std::string type;
  /// An attribute that the run computes is an input of its name.
  Slots<std::string> inputs;
  Slots<std::string> outputs;
  NamedAttributes attributes;
  /// The attributes that are lists of strings.
  Slots<std::string> texts;
  std::optional<size_t> sub_block;
  /// Paddle 3's branches have one.
  std::optional<size_t> else_block;
  /// For writing, the attributes that name a variable. They are read as inputs.
  Slots<std::string> computed;
};

struct BlockDescription {
  int64_t parent = -1;
  std::vector<VariableDescription> variables;
  std::vector<OperatorDescription> operators;
  /// In Paddle 3, what its branch or loop gives to the slot Results.
  std::vector<std::string> results;
};

using ProgramDescription = std::vector<BlockDescription>;

/// From a ProgramDesc, or from Paddle 3's JSON.
ProgramDescription parse_program(const Check& check, std::string_view bytes);

/// Paddle 3's ops become the operators that do their work, with constant operands as attributes.
/// One that umiak lacks keeps its name, such as "pd_op.lu".
ProgramDescription parse_pir(const Check& check, std::string_view json);

/// `release` is the one whose behaviour its operators have, if that is not fluid's.
std::string serialize_program(const ProgramDescription& program, int64_t release = 0);

/// A TensorDesc. Its sizes may be kUnknown.
Spec parse_spec(const Check& check, std::string_view bytes);
std::string serialize_spec(const Spec& spec);

}  // namespace umiak
