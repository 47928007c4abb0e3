#pragma once

#include <string_view>

#include "umiak/core/array.h"
#include "umiak/core/error.h"

namespace umiak {

template <class Signature>
struct Kernel;

/// One entry in a backend's table.
///
/// Unless its comment says otherwise, a kernel takes inputs of any strides and any size, zero
/// included, and writes every element of a contiguous `out` that overlaps none of them. Shapes and
/// dtypes have been checked by the op. On a GPU, the kernels of ops with `follows_layout` also
/// write to an `out` that is channels-last.
template <class Result, class... Args>
struct Kernel<Result(Args...)> {
  std::string_view name;
  Result (*function)(Args...) = nullptr;

  Result operator()(Args... args) const {
    if (function == nullptr) {
      Check{name}.fail(ErrorKind::NotImplemented, "this device has no such kernel");
    }
    return function(args...);
  }
};

}  // namespace umiak
