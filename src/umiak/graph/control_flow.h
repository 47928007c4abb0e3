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

/// The truth of a predicate that has its value.
bool holds(const Check& check, const Tensor& predicate);

}  // namespace umiak
