#pragma once

// The rows, as read.

#include "umiak/schema/row.h"

namespace umiak::schema {

/// Those up to IntArray are operands in Paddle 3's programs, and the others attributes.
enum class Type : uint8_t {
  Tensor,
  OptionalTensor,
  Tensors,
  OptionalTensors,
  Scalar,
  IntArray,
  ConstantScalar,
  ConstantIntArray,
  Bool,
  Int,
  Int64,
  Float,
  Double,
  String,
  DataType,
  Place,
  Ints,
  Int64s,
  Floats,
  Doubles,
  Scalars,
};

/// How a signature spells each.
inline constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"Tensor",         "Tensor?", "Tensor[]", "Tensor[]?", "Scalar",  "IntArray", "const Scalar",
     "const IntArray", "bool",    "int",      "int64",     "float",   "double",   "str",
     "DataType",       "Place",   "int[]",    "int64[]",   "float[]", "double[]", "Scalar[]"});

struct Parameter {
  std::string_view name;
  Type type;
  /// For files of releases that lacked it, and callers who leave it out.
  std::optional<Attribute> fallback;
  /// The operator's slot or attribute. Empty if that has no use for it.
  std::string target;
  ComputedSlots slots;

  bool is_tensor() const { return type <= Type::OptionalTensors; }
  bool is_operand() const { return type <= Type::IntArray; }
};

struct Result {
  std::string_view name;
  bool is_list = false;
  bool is_intermediate = false;
  /// The operator's slot. Empty if that does not compute it.
  std::string target;
  /// The operand that it is, by its position among the operands.
  std::optional<size_t> operand;
};

struct Schema {
  std::string_view name;
  const Row* row;
  const OperatorDefinition* definition;
  std::vector<Parameter> parameters;
  std::vector<Result> results;

  std::vector<const Parameter*> operands() const;
};

/// In the order of their names.
const std::vector<Schema>& all();

/// Enters every named operator in the registry, with those that rows define, if that is still to
/// do.
inline void register_operators() { all(); }

/// Null if there is none.
const Schema* find(std::string_view name);

}  // namespace umiak::schema
