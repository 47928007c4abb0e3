#include "umiak/kernels/cpu/loops/loop.h"

#include "umiak/core/parallel.h"

namespace umiak::cpu {
namespace {

/// The stride, in elements, of an operand along the axis that is `from_end` before its last.
int64_t broadcast_stride(const Array& operand, int from_end) {
  const int axis = operand.rank() - 1 - from_end;
  return axis < 0 || operand.shape(axis) == 1 ? 0 : operand.stride(axis);
}

}  // namespace

Loop::Loop(const Shape& shape, std::initializer_list<const Array*> operands) {
  const std::span arrays(operands.begin(), operands.size());
  for (size_t i = 0; i < arrays.size(); ++i) first_.data[i] = arrays[i]->data();
  first_.length = 1;

  for (int from_end = 0; from_end < shape.rank(); ++from_end) {
    Axis axis{shape[shape.rank() - 1 - from_end], {}};
    if (axis.size == 1) continue;
    for (size_t i = 0; i < arrays.size(); ++i) {
      const int64_t stride = broadcast_stride(*arrays[i], from_end);
      axis.stride[i] = stride * arrays[i]->item_size();
      if (size_ == 1) first_.step[i] = stride;
    }
    if (size_ == 1) step_bytes_ = axis.stride;
    size_ *= axis.size;

    // An axis that carries on where the one inside it ends joins that one.
    int64_t& inner_size = outer_count_ == 0 ? first_.length : outer_[outer_count_ - 1].size;
    const auto& inner_stride = outer_count_ == 0 ? step_bytes_ : outer_[outer_count_ - 1].stride;
    bool continues = true;
    for (size_t i = 0; i < arrays.size(); ++i) {
      continues = continues && axis.stride[i] == inner_stride[i] * inner_size;
    }
    if (continues) {
      inner_size *= axis.size;
    } else {
      outer_[outer_count_++] = axis;
    }
  }
}

void Loop::visit(int64_t begin, int64_t end, FunctionRef<void(const Run&)> body) const {
  if (begin >= end) return;
  if (begin == 0 && end == first_.length) return body(first_);

  visit_stacks(begin, end, [&](const RunStack& stack) {
    Run run = static_cast<const Run&>(stack);
    for (int64_t row = 0; row < stack.count; ++row) {
      for (size_t i = 0; i < kMaxOperands; ++i) run.data[i] = stack.row<std::byte>(i, row);
      body(run);
    }
  });
}

void Loop::visit_stacks(int64_t begin, int64_t end, FunctionRef<void(const RunStack&)> body) const {
  if (begin >= end) return;
  RunStack run{first_};
  if (begin == 0 && end == first_.length) return body(run);
  if (outer_count_ > 0) run.stride = outer_[0].stride;

  const auto advance = [&](const std::array<int64_t, kMaxOperands>& stride, int64_t count) {
    for (size_t i = 0; i < kMaxOperands; ++i) run.data[i] += stride[i] * count;
  };
  std::array<int64_t, kMaxRank> position{};
  int64_t column = begin % first_.length;
  advance(step_bytes_, column);
  int64_t row = begin / first_.length;
  for (size_t axis = 0; row > 0; ++axis) {
    position[axis] = row % outer_[axis].size;
    row /= outer_[axis].size;
    advance(outer_[axis].stride, position[axis]);
  }

  for (int64_t left = end - begin;;) {
    run.length = std::min(first_.length - column, left);
    const bool stacks = column == 0 && left > run.length;
    run.count = stacks ? std::min(left / run.length, outer_[0].size - position[0]) : 1;
    body(run);
    left -= run.length * run.count;
    if (left == 0) return;
    position[0] += run.count - 1;
    advance(run.stride, run.count - 1);
    advance(step_bytes_, -column);
    column = 0;
    size_t axis = 0;
    for (; ++position[axis] == outer_[axis].size; ++axis) {
      advance(outer_[axis].stride, 1 - outer_[axis].size);
      position[axis] = 0;
    }
    advance(outer_[axis].stride, 1);
  }
}

void Loop::visit_parallel(int64_t grain, FunctionRef<void(const Run&)> body) const {
  parallel_for(size_, grain, [&](int64_t begin, int64_t end) { visit(begin, end, body); });
}

}  // namespace umiak::cpu
