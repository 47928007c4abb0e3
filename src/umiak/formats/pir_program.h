#pragma once

// Paddle 3's program as its JSON file states it: ops with positional operands, on numbered values.

#include "umiak/formats/description.h"

namespace umiak::pir {

/// The id of an operand that is left out.
inline constexpr int64_t kAbsent = 0;

struct Value {
  int64_t id = kAbsent;
  /// One, or any number for a vector of tensors. They have no names yet.
  std::vector<VariableDescription> parts;
  bool stop_gradient = false;
};

struct Block;

struct Op {
  /// With its dialect's, as in "pd_op.add".
  std::string name;
  std::vector<int64_t> operands;
  std::vector<Value> results;
  NamedAttributes attributes;
  std::vector<Block> blocks;
};

struct Block {
  std::vector<Value> arguments;
  std::vector<Op> ops;
};

struct Program {
  /// The one that wrote it, as releases.h numbers them.
  int64_t release;
  Block main;
};

Program parse(const Check& check, std::string_view json);

}  // namespace umiak::pir
