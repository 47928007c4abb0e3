#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace umiak::cuda {

/// Division by a number that is known before a launch. A GPU has no instruction for it, so numbers
/// below 2^31 are multiplied instead (Granlund and Montgomery, 1994).
class Divisor {
 public:
  template <class Index>
  struct Parts {
    Index quotient;
    Index remainder;
  };

  explicit Divisor(int64_t value = 1) : value_(std::max<int64_t>(value, 1)) {
    if (value_ >> 31 != 0) return;
    const auto divisor = static_cast<uint64_t>(value_);
    shift_ = static_cast<uint32_t>(std::bit_width(divisor - 1));
    magic_ = static_cast<uint32_t>((((uint64_t{1} << shift_) - divisor) << 32) / divisor + 1);
  }

  constexpr int64_t value() const { return value_; }

  /// `x` is not negative.
  constexpr Parts<int64_t> divide(int64_t x) const {
    if ((x | value_) >> 31 != 0) return {x / value_, x % value_};
    const auto [quotient, remainder] = divide(static_cast<int32_t>(x));
    return {quotient, remainder};
  }

  /// For a divisor below 2^31.
  constexpr Parts<int32_t> divide(int32_t x) const {
    const auto low = static_cast<uint32_t>(x);
    const auto quotient =
        static_cast<int32_t>((static_cast<uint32_t>(uint64_t{low} * magic_ >> 32) + low) >> shift_);
    return {quotient, x - quotient * static_cast<int32_t>(value_)};
  }

 private:
  int64_t value_;
  uint32_t magic_ = 0;
  uint32_t shift_ = 0;
};

}  // namespace umiak::cuda
