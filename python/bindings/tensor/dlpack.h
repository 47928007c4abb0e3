#pragma once

#include <nanobind/ndarray.h>

#include "bindings/machinery/convert.h"

namespace umiak::python {

nb::dlpack::dtype dtype_to_dlpack(DType dtype);

/// Nothing if umiak has no such dtype.
std::optional<DType> dtype_from_dlpack(nb::dlpack::dtype dtype);

/// An array on another library's memory, which `owner` keeps alive.
Array borrow_array(const nb::ndarray<nb::ro>& view, DType dtype, std::shared_ptr<void> owner);

/// Lends an array's memory to another library.
template <class... Framework>
nb::ndarray<Framework...> share_array(const Array& array, nb::dlpack::dtype dtype) {
  std::array<size_t, kMaxRank> shape{};
  std::ranges::copy(array.shape(), shape.begin());
  const nb::capsule owner(new Array(array),
                          [](void* held) noexcept { delete static_cast<Array*>(held); });
  return {array.data(),
          static_cast<size_t>(array.rank()),
          shape.data(),
          owner,
          array.strides().begin(),
          dtype,
          array.place().is_gpu() ? nb::device::cuda::value : nb::device::cpu::value,
          array.place().index};
}

}  // namespace umiak::python
