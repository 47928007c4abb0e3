#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>

#include "umiak/core/dtype.h"

namespace umiak {

/// A number without a width, as Python has them: a bool, an integer, a real or a complex number.
class Scalar {
 public:
  Scalar() = default;
  Scalar(bool value) : dtype_(DType::Bool), integer_(value ? 1 : 0), real_(value ? 1 : 0) {}
  template <std::integral T>
  Scalar(T value) : integer_(static_cast<int64_t>(value)), real_(static_cast<double>(value)) {}
  template <std::floating_point T>
  Scalar(T value) : dtype_(DType::Float64), real_(value) {}
  static Scalar complex(double real, double imag);

  /// Reads one element of `dtype` from host memory.
  static Scalar load(const void* element, DType dtype);

  /// Writes the number to host memory as one element of `dtype`.
  void store(void* element, DType dtype) const;

  /// The widest dtype of its kind: Bool, Int64, Float64 or Complex128.
  DType dtype() const { return dtype_; }

  /// The dtype of a tensor made from it alone: bool, int64, the default dtype or its complex.
  DType natural_dtype() const;

  /// The value, truncated if it is not an integer.
  int64_t integer() const;
  double real() const { return real_; }
  double imag() const { return imag_; }

 private:
  DType dtype_ = DType::Int64;
  int64_t integer_ = 0;
  double real_ = 0;
  double imag_ = 0;
};

std::ostream& operator<<(std::ostream& stream, const Scalar& scalar);

}  // namespace umiak
