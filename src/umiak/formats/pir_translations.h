#pragma once

// Which operator does the work of each of Paddle 3's ops.

#include "umiak/graph/operator.h"

namespace umiak::pir {

/// In `operands` and `results`, a dash stands for one that the operator has no use for.
struct Translation {
  /// The operator's. If it is empty, that is the op's own name.
  std::string_view type;
  /// The slot of each operand. One that the operator takes as an attribute is `#name` for a number
  /// or `[name` for a list. If it is not constant, it goes to a slot of that name, or of the one
  /// after a colon.
  Names operands;
  /// The slot of each result. With `=N`, it is written to operand N.
  Names results = "Out";
  /// `old>new` renames, `-name` drops, `name=N` adds a number, and `@name` adds the dtype of the
  /// first result, or `@shape` its shape. The rest pass as they are.
  Names attributes = "";
};

/// By the op's name without its dialect's. Null if there is none.
const Translation* find_translation(std::string_view name);

}  // namespace umiak::pir
