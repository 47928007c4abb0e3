#pragma once

#include <span>

#include "umiak/core/array.h"
#include "umiak/kernels/cpu/loops/share.h"

namespace umiak::cpu {

/// The slots of SelectedRows, grouped by row. Groups are in rising order of row, and a group's
/// slots in rising order.
class Groups {
 public:
  /// `rows` is a contiguous int64 vector of numbers in [0, height). Only a share's rows take part.
  Groups(const Array& rows, int64_t height, Share share = {});

  int64_t size() const { return size_; }
  std::span<const int64_t> rows() const {
    return {rows_.data<int64_t>(), static_cast<size_t>(size_)};
  }

  /// All slots, group after group.
  std::span<const int64_t> slots() const {
    return {slots_.data<int64_t>(), static_cast<size_t>(start(size_))};
  }

  /// Where each group starts in `slots()`. Group `size()` starts at the end.
  const int64_t* starts() const { return starts_.data<int64_t>(); }
  int64_t start(int64_t group) const { return starts()[group]; }

  /// The same two as int64 vectors, on the same memory.
  Array slot_vector() const { return slots_.slice(0, 0, start(size_)); }
  Array start_vector() const { return starts_.slice(0, 0, size_ + 1); }

 private:
  template <class Entry>
  void build(const Array& rows, int row_bits, int slot_bits, Share share);

  Array rows_;
  Array starts_;
  Array slots_;
  int64_t size_ = 0;
};

}  // namespace umiak::cpu
