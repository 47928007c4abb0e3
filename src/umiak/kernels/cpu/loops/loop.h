#pragma once

#include <array>
#include <initializer_list>

#include "umiak/core/array.h"
#include "umiak/core/function_ref.h"

namespace umiak::cpu {

inline constexpr int kMaxOperands = 4;

/// `length` elements of each operand: the first at `data[i]`, the others `step[i]` elements apart.
struct Run {
  std::array<std::byte*, kMaxOperands> data{};
  std::array<int64_t, kMaxOperands> step{};
  int64_t length = 0;

  template <class T>
  T* operand(size_t which) const {
    return reinterpret_cast<T*>(data[which]);
  }
};

/// `count` runs of one length, which for each operand start `stride[i]` bytes apart.
struct RunStack : Run {
  std::array<int64_t, kMaxOperands> stride{};
  int64_t count = 1;

  template <class T>
  T* row(size_t which, int64_t position) const {
    return reinterpret_cast<T*>(data[which] + position * stride[which]);
  }
};

/// Walks arrays together in row-major order, in the longest runs that their strides allow.
class Loop {
 public:
  /// Each operand broadcasts to `shape`.
  Loop(const Shape& shape, std::initializer_list<const Array*> operands);

  int64_t size() const { return size_; }

  /// Visits the elements whose row-major positions are in [begin, end).
  void visit(int64_t begin, int64_t end, FunctionRef<void(const Run&)> body) const;

  /// The same in as few calls as can be, for bodies that stay fast on short runs.
  void visit_stacks(int64_t begin, int64_t end, FunctionRef<void(const RunStack&)> body) const;

  /// Visits every element, on several threads if each gets at least `grain`.
  void visit_parallel(int64_t grain, FunctionRef<void(const Run&)> body) const;

 private:
  /// An axis outside the run, with strides in bytes.
  struct Axis {
    int64_t size;
    std::array<int64_t, kMaxOperands> stride;
  };

  Run first_;
  std::array<int64_t, kMaxOperands> step_bytes_{};
  std::array<Axis, kMaxRank> outer_;  // innermost first
  size_t outer_count_ = 0;
  int64_t size_ = 1;
};

}  // namespace umiak::cpu
