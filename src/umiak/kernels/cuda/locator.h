#pragma once

#include <vector>

#include "umiak/kernels/cuda/alarm.h"
#include "umiak/kernels/cuda/elements.h"

namespace umiak::cuda {

/// Reads a selector's indices inside a kernel.
class Locator {
 public:
  static constexpr int64_t kNowhere = -1;

  /// `kept` takes the copies that it reads, and must live until the kernel is launched.
  Locator(const Shape& table, const Selector& where, std::vector<Array>& kept)
      : first_axis_(where.axis),
        count_(static_cast<int>(where.indices.size())),
        wraps_(where.wraps),
        alarm_(where.op, where.error, [](const Check& check, const Fault& fault) {
          const auto& [index, slot, axis, size] = fault.numbers;
          check.fail(fault.kind, "index ", index, " at position ", slot,
                     " is out of range for axis ", axis, " of size ", size);
        }) {
    for (int i = 0; i < count_; ++i) {
      const Array& given = where.indices[i];
      const Array& index = kept.emplace_back(kernels().reshape(given, {given.size()}));
      axes_[i] = {Integers(index), index.stride(0), table[where.axis + i]};
    }
  }

  /// The row-major position among the indexed axes that a slot names. For an index out of range
  /// it raises the alarm, and is kNowhere.
  UMIAK_DEVICE int64_t operator()(int64_t slot) const {
    int64_t position = 0;
    for (int i = 0; i < count_; ++i) {
      const Axis& axis = axes_[i];
      const int64_t given = axis.index[slot * axis.step];
      const int64_t at = given < 0 && wraps_ ? given + axis.size : given;
      if (static_cast<uint64_t>(at) >= static_cast<uint64_t>(axis.size)) {
        alarm_.raise({given, slot, first_axis_ + i, axis.size});
        return kNowhere;
      }
      position = position * axis.size + at;
    }
    return position;
  }

 private:
  struct Axis {
    Integers index;
    int64_t step = 0;
    int64_t size = 0;
  };

  std::array<Axis, kMaxRank> axes_;
  int first_axis_;
  int count_;
  bool wraps_;
  Alarm alarm_;
};

/// `shape` with the axes before the selector's as one, and those after them as another.
inline Shape around(const Shape& shape, const Selector& where) {
  const int end = where.end_axis();
  return shape.splice(end, shape.rank(), {element_count(shape.slice(end, shape.rank()))})
      .splice(0, where.axis, {element_count(shape.slice(0, where.axis))});
}

/// The axes of such a shape, or of its strides, that the selector indexes.
inline Dims indexed(const Dims& dims) { return dims.slice(1, dims.rank() - 1); }

}  // namespace umiak::cuda
