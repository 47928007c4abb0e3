#pragma once

#include "umiak/ops/operand.h"

namespace umiak {

/// A number, or a list of them, for which a program's variables may stand.
template <class T>
class Computable {
 public:
  static constexpr bool kIsList = requires(T list) { list.begin(); };

  Computable() = default;
  explicit Computable(T constant) : known_(std::move(constant)) {}

  /// With a stand-in for each variable: kUnknown among integers, and otherwise a 1 of its kind.
  const T& known() const { return known_; }

  size_t size() const {
    if constexpr (kIsList) return static_cast<size_t>(known_.end() - known_.begin());
    return 1;
  }
  bool is_computed() const { return !variables_.empty(); }
  bool is_computed(size_t i) const { return i < variables_.size() && variables_[i].defined(); }

  Operand operator[](size_t i) const {
    return is_computed(i) ? Operand(variables_[i]) : Operand(element(known_, i));
  }

  /// A tensor must have rank 0. One that has a value counts as that.
  void set(size_t i, const Operand& number) {
    const bool is_variable = number.is_tensor() && number.tensor().is_symbol();
    if (is_variable) variables_.resize(std::max(variables_.size(), i + 1));
    if (i < variables_.size()) variables_[i] = is_variable ? number.tensor() : Tensor();
    const auto stand_in = [&] { return is_inexact(number.tensor().dtype()) ? Scalar(1.0) : 1; };
    const Scalar value = is_variable          ? stand_in()
                         : number.is_tensor() ? number.tensor().item()
                                              : number.scalar();
    auto& target = element(known_, i);
    if constexpr (std::same_as<decltype(target), int64_t&>) {
      target = is_variable ? kUnknown : value.integer();
    } else if constexpr (std::same_as<decltype(target), double&>) {
      target = value.real();
    } else {
      target = value;
    }
  }

  void push_back(const Operand& number) {
    known_.push_back({});
    set(size() - 1, number);
  }

 private:
  static auto& element(auto& numbers, [[maybe_unused]] size_t i) {
    if constexpr (kIsList) {
      return numbers.begin()[static_cast<ptrdiff_t>(i)];
    } else {
      return numbers;
    }
  }

  T known_{};
  /// Undefined for a constant, and left out after the last variable.
  Tensors variables_;
};

namespace computed {

using Integer = Computable<int64_t>;
using Real = Computable<double>;
using Number = Computable<Scalar>;
using Integers = Computable<Dims>;
/// Not bounded by the rank.
using Lengths = Computable<std::vector<int64_t>>;
using Reals = Computable<std::vector<double>>;

}  // namespace computed
}  // namespace umiak
