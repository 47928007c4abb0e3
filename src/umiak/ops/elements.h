#pragma once

// Tensors from C++ containers, and back.

#include <ranges>

#include "umiak/core/element.h"
#include "umiak/dispatch/tensor.h"
#include "umiak/kernels/backend.h"

namespace umiak {

/// A copy of row-major elements, on the thread's place.
template <std::ranges::sized_range Elements>
Tensor tensor_of(const Elements& elements, const Shape& shape) {
  using T = std::ranges::range_value_t<Elements>;
  Check{"tensor_of"}.value(std::ranges::ssize(elements) == element_count(shape), "got ",
                           std::ranges::size(elements), " elements for shape ", shape);
  const Array array({shape, dtype_of<T>()}, Place{});
  std::ranges::copy(elements, array.data<T>());
  return Tensor(to_place(array, default_place()));
}

/// A copy of a dense tensor's elements in row-major order, converted to T.
template <class T>
std::vector<T> elements_of(const Tensor& x) {
  Check{"elements_of"}.type(x.is_dense(), "needs a dense tensor");
  const Array array = on_host(x.array(), dtype_of<T>());
  return {array.data<T>(), array.data<T>() + array.size()};
}

}  // namespace umiak
