#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>

#include "umiak/core/error.h"

namespace umiak {

/// Paddle stops at 9. The rest is room for the axes that compositions add.
inline constexpr int kMaxRank = 12;

/// The size of an axis that a program learns only when it runs.
inline constexpr int64_t kUnknown = -1;

/// One integer for each axis, held inline: a shape, strides, a permutation or a list of axes.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const int64_t> values) {
    for (const int64_t value : values) push_back(value);
  }
  static Dims filled(int rank, int64_t value);

  int rank() const { return rank_; }
  bool empty() const { return rank_ == 0; }
  int64_t& operator[](int axis) { return values_[static_cast<size_t>(axis)]; }
  int64_t operator[](int axis) const { return values_[static_cast<size_t>(axis)]; }
  int64_t& back() { return (*this)[rank_ - 1]; }
  int64_t back() const { return (*this)[rank_ - 1]; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return values_.data() + rank_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + rank_; }

  void push_back(int64_t value) {
    if (rank_ == kMaxRank) too_many_axes();
    (*this)[rank_++] = value;
  }

  /// The entries of axes [first, last).
  Dims slice(int first, int last) const { return Dims(std::span(begin() + first, begin() + last)); }

  /// A copy in which `middle` stands for the entries of axes [first, last).
  Dims splice(int first, int last, const Dims& middle) const;

  Dims replace(int axis, int64_t value) const { return splice(axis, axis + 1, {value}); }
  Dims insert(int axis, int64_t value) const { return splice(axis, axis, {value}); }
  Dims erase(int axis) const { return splice(axis, axis + 1, {}); }

  bool contains(int64_t value) const { return std::find(begin(), end(), value) != end(); }

  friend bool operator==(const Dims& a, const Dims& b) {
    if (a.rank_ != b.rank_) return false;
    for (int axis = 0; axis < a.rank_; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }

 private:
  [[noreturn]] static void too_many_axes();

  std::array<int64_t, kMaxRank> values_{};
  int rank_ = 0;
};

using Shape = Dims;

std::ostream& operator<<(std::ostream& stream, const Dims& dims);

/// The number of elements, or kUnknown. Throws if the known sizes overflow.
int64_t element_count(const Shape& shape);

/// Whether two sizes are equal or may turn out to be.
constexpr bool agree(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }
bool agree(const Shape& a, const Shape& b);

/// The shape to which both broadcast.
Shape broadcast_shapes(const Check& check, const Shape& a, const Shape& b);

/// Whether `from` broadcasts to `to`, or may turn out to.
bool broadcasts_to(const Shape& from, const Shape& to);

/// The strides, in elements, of a row-major array.
Dims contiguous_strides(const Shape& shape);

/// Returns each axis in [0, rank), in the order given. Throws if one is named twice.
Dims distinct_axes(const Check& check, const Dims& axes, int rank);

}  // namespace umiak
