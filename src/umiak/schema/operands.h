#pragma once

#include "umiak/ops/computed/computable.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/schema/row.h"

namespace umiak::schema {

/// For a row's body: a Scalar, or an IntArray of one, for which a program's variable may stand.
inline computed::Integer integer_or_variable(Op op, std::string_view name, bool is_list = false) {
  computed::Integer number;
  if (op.is_rehearsal() && op.has_input(name)) {
    number.set(0, reshape(op.dense(name), {}));
  } else if (is_list) {
    const std::vector<int64_t> given = op.integers(name);
    op.check.value(given.size() == 1, name, " must be one number, got ", given.size());
    number.set(0, given[0]);
  } else {
    number.set(0, op.integer(name));
  }
  return number;
}

}  // namespace umiak::schema
