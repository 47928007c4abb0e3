#include "umiak/core/array.h"

#include <utility>

namespace umiak {
namespace {

/// The first byte of a non-empty array, and the one after its last.
std::pair<const std::byte*, const std::byte*> extent(const Array& array) {
  int64_t below = 0;
  int64_t above = 1;
  for (int axis = 0; axis < array.rank(); ++axis) {
    const int64_t reach = (array.shape(axis) - 1) * array.stride(axis);
    (reach < 0 ? below : above) += reach;
  }
  return {array.data() + below * array.item_size(), array.data() + above * array.item_size()};
}

}  // namespace

Array::Array(std::shared_ptr<Storage> storage, std::byte* data, const Spec& spec,
             const Dims& strides)
    : storage_(std::move(storage)),
      data_(data),
      spec_(spec),
      strides_(strides),
      size_(element_count(spec.shape)) {
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0 && size_ > 0; --axis) {
    if (shape(axis) != 1 && stride(axis) != expected) contiguous_ = false;
    expected *= shape(axis);
  }
}

Array::Array(const Spec& spec, Place place)
    : spec_(spec), strides_(contiguous_strides(spec.shape)), size_(element_count(spec.shape)) {
  const Check check{"allocate"};
  for (const int64_t size : shape()) check.value(size >= 0, shape(), " has a negative size");
  int64_t bytes = 0;
  check.value(!__builtin_mul_overflow(size_, item_size(), &bytes), "the size of ", dtype(), shape(),
              " overflows 64 bits");
  storage_ = std::make_shared<Storage>(static_cast<size_t>(bytes), place);
  data_ = storage_->data();
}

bool Array::repeats_elements() const {
  if (contiguous_) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape(axis) > 1 && stride(axis) == 0) return true;
  }
  return false;
}

bool Array::may_overlap(const Array& other) const {
  if (size_ == 0 || other.size_ == 0) return false;
  const auto [first, last] = extent(*this);
  const auto [other_first, other_last] = extent(other);
  return std::less{}(first, other_last) && std::less{}(other_first, last);
}

Array Array::strided(const Shape& shape, const Dims& strides, int64_t offset) const {
  return {storage_, data_ + offset * item_size(), {shape, dtype()}, strides};
}

Array Array::slice(int axis, int64_t start, int64_t length, int64_t step) const {
  Shape sizes = shape();
  Dims steps = strides_;
  sizes[axis] = length;
  if (length > 1) steps[axis] *= step;
  return strided(sizes, steps, length > 0 && size_ > 0 ? start * stride(axis) : 0);
}

Array Array::select(int axis, int64_t position) const {
  return strided(shape().erase(axis), strides_.erase(axis),
                 size_ > 0 ? position * stride(axis) : 0);
}

Array Array::permute(const Dims& order) const {
  Shape sizes;
  Dims steps;
  for (const int64_t axis : order) {
    sizes.push_back(shape(static_cast<int>(axis)));
    steps.push_back(stride(static_cast<int>(axis)));
  }
  return strided(sizes, steps);
}

Array Array::move_axis(int axis, int to) const {
  return strided(shape().erase(axis).insert(to, shape(axis)),
                 strides_.erase(axis).insert(to, stride(axis)));
}

Array Array::broadcast_to(const Shape& target) const {
  Dims steps = Dims::filled(target.rank(), 0);
  const int added = target.rank() - rank();
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape(axis) == target[added + axis]) steps[added + axis] = stride(axis);
  }
  return strided(target, steps);
}

std::optional<Array> Array::reshape(const Shape& target) const {
  Dims steps = contiguous_strides(target);
  if (contiguous_) return strided(target, steps);

  // From the last axis on, new axes are cut from a run of evenly spaced elements. A run that is too
  // short for the next one takes in further old axes, which must continue its spacing.
  int old_axis = rank();
  int64_t run = 1;
  int64_t step = 1;
  for (int axis = target.rank() - 1; axis >= 0; --axis) {
    while (run % target[axis] != 0) {
      --old_axis;
      if (shape(old_axis) == 1) continue;
      if (run == 1) step = stride(old_axis);
      if (stride(old_axis) != step * run) return std::nullopt;
      run *= shape(old_axis);
    }
    steps[axis] = step;
    run /= target[axis];
    step *= target[axis];
  }
  return strided(target, steps);
}

}  // namespace umiak
