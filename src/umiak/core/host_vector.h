#pragma once

// Lists of integers on the host, as arrays and back.

#include <algorithm>
#include <span>

#include "umiak/core/array.h"

namespace umiak {

/// The elements of a contiguous int64 array on the host.
inline std::span<int64_t> integers_of(const Array& array) {
  return {array.data<int64_t>(), static_cast<size_t>(array.size())};
}

/// A copy as an int64 vector on the host.
inline Array host_vector(std::span<const int64_t> integers) {
  Array array({{std::ssize(integers)}, DType::Int64}, Place{});
  std::ranges::copy(integers, array.data<int64_t>());
  return array;
}

}  // namespace umiak
