#pragma once

// Branches and loops. Outside a program, they run at once.

#include <functional>

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The results of `if_true` or of `if_false`, as the one bool in `predicate` says. Both must give
/// as many tensors, of the same dtypes and ranks.
Tensors cond(const Tensor& predicate, const std::function<Tensors()>& if_true,
             const std::function<Tensors()>& if_false);

/// `state`, replaced by `body(state)` for as long as the one bool in `test(state)` holds. The body
/// must keep the number, dtypes and ranks of the state's tensors.
Tensors while_loop(const std::function<Tensor(const Tensors&)>& test,
                   const std::function<Tensors(const Tensors&)>& body, Tensors state);

// For a caller that records the blocks by itself, and may look into them before it settles on
// their results. The blocks must lie in the open one.

/// A block that is recorded, and what it is to give.
struct RecordedBlock {
  size_t index;
  Tensors results;
};

/// Appends a branch, and returns its results.
Tensors append_cond(const Tensor& predicate, const RecordedBlock& if_true,
                    const RecordedBlock& if_false);

/// Appends a loop, and returns its last state. `carried` are variables that nothing else sets. They
/// hold `start` and then the body's results, and `predicate` may be one of them.
Tensors append_while_loop(const Tensor& predicate, TensorList start, TensorList carried,
                          const RecordedBlock& body);

/// Appends a check, which fails a run with `message` unless the one bool in `predicate` holds.
void append_assert(const Tensor& predicate, const std::string& message);

/// The truth of a predicate that has its value.
bool holds(const Check& check, const Tensor& predicate);

}  // namespace umiak
