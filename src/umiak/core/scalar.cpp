#include "umiak/core/scalar.h"

#include <ostream>

#include "umiak/core/element.h"

namespace umiak {

Scalar Scalar::complex(double real, double imag) {
  Scalar scalar(real);
  scalar.dtype_ = DType::Complex128;
  scalar.imag_ = imag;
  return scalar;
}

Scalar Scalar::load(const void* element, DType dtype) {
  return visit_dtype(dtype, [&]<class T>() -> Scalar {
    const Compute<T> value = *static_cast<const T*>(element);
    if constexpr (ComplexElement<T>) {
      return complex(value.real(), value.imag());
    } else {
      return value;
    }
  });
}

void Scalar::store(void* element, DType dtype) const {
  visit_dtype(dtype, [&]<class T>() {
    *static_cast<T*>(element) =
        is_inexact(dtype_) ? convert<T>(std::complex(real_, imag_)) : convert<T>(integer_);
  });
}

DType Scalar::natural_dtype() const {
  if (is_floating(dtype_)) return default_dtype();
  if (is_complex(dtype_) && default_dtype() != DType::Float64) return DType::Complex64;
  return dtype_;
}

int64_t Scalar::integer() const { return is_inexact(dtype_) ? convert<int64_t>(real_) : integer_; }

std::ostream& operator<<(std::ostream& stream, const Scalar& scalar) {
  if (is_complex(scalar.dtype())) return stream << std::complex(scalar.real(), scalar.imag());
  if (is_floating(scalar.dtype())) return stream << scalar.real();
  return stream << scalar.integer();
}

}  // namespace umiak
