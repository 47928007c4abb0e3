#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// A tensor or a number, as either side of a binary op.
class Operand {
 public:
  Operand(Tensor tensor) : tensor_(std::move(tensor)) {}
  template <std::convertible_to<Scalar> Number>
  Operand(const Number& number) : scalar_(number) {}

  bool is_tensor() const { return tensor_.defined(); }
  const Tensor& tensor() const { return tensor_; }
  const Scalar& scalar() const { return scalar_; }

 private:
  Tensor tensor_;
  Scalar scalar_;
};

}  // namespace umiak
