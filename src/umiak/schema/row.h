#pragma once

// One row for each of Paddle 3's ops gives its function in `_C_ops`, its import and export as
// `pd_op.NAME`, and its precision under `auto_cast`.

#include "umiak/graph/operator_context.h"

namespace umiak::schema {

/// What an op is given, under the names of its operator.
struct Arguments {
  Slots<Tensor> inputs;
  NamedAttributes attributes;
};

/// The slots in which an operator takes a number or a list that the run computes.
struct ComputedSlots {
  std::string_view parameter;
  /// For one tensor that holds it all.
  std::string_view whole;
  /// For a tensor for each number.
  std::string_view elements;
};

/// The named operator that does an op's work. A tensor goes to the slot of its name in CamelCase,
/// the first operand and result otherwise to the first slot, and the rest to attributes of their
/// own names.
struct Adapter {
  /// If it is empty, that is the op's own name.
  std::string_view type;
  /// Other names for parameters and results. An empty one is for what makes no difference here.
  std::vector<std::pair<std::string_view, std::string_view>> renames;
  std::vector<ComputedSlots> computed;
  /// Attributes that the op implies.
  NamedAttributes fixed;
  /// An attribute for the dtype that a file declares the result to have, as releases differ in it.
  std::string_view result_dtype;
  /// Results that are an operand, written to.
  std::vector<std::pair<std::string_view, std::string_view>> in_place;
  /// Results that only Paddle's gradient reads, and that `_C_ops` does not return.
  Names intermediate = "";
  /// The length of the results that are lists.
  int64_t (*list_size)(const Arguments&) = nullptr;
  /// For an op that no named operator does already. It becomes one.
  std::optional<OperatorBody> body;
};

enum class Precision : uint8_t {
  /// float32 if an operand is.
  Widest,
  Low,
  /// float32 at level O1.
  Full,
  AlwaysFull,
  /// float32 at level O1, and otherwise untouched: it keeps its statistics in float32 anyway.
  Normalization,
  /// It takes mixed dtypes as they are, or is about the very tensor that it is given.
  Untouched,
};

struct Autocast {
  Precision precision = Precision::Widest;
  /// The functions that compute it, unless there is just the one of its name.
  Names functions = "";
};

struct Row {
  /// The ops that share it.
  Names names;
  /// As in "(Tensor x, int[] axis, bool keepdim=false) -> out". schema.h lists the types.
  std::string_view signature;
  Adapter adapter;
  Autocast autocast;
};

using Rows = std::vector<Row>;
using Op = const OperatorContext&;

Rows creation_rows();
Rows detection_rows();
Rows elementwise_rows();
Rows geometric_rows();
Rows image_rows();
Rows indexing_rows();
Rows linalg_rows();
Rows list_rows();
Rows nn_rows();
Rows optimizer_rows();
Rows quantization_rows();
Rows reduction_rows();
Rows shape_rows();
Rows spectral_rows();

/// The `list_size` of an op that gives a tensor for each one in a slot.
inline int64_t count_in(const Arguments& given, std::string_view slot) {
  const auto found = given.inputs.find(slot);
  return found == given.inputs.end() ? 0 : std::ssize(found->second);
}

inline int64_t integer_in(const Arguments& given, const std::string& attribute) {
  return std::get<Scalar>(given.attributes.at(attribute)).integer();
}

}  // namespace umiak::schema
