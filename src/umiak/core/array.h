#pragma once

#include <memory>
#include <optional>

#include "umiak/core/dims.h"
#include "umiak/core/dtype.h"
#include "umiak/core/storage.h"

namespace umiak {

/// What is known of an array without its data.
struct Spec {
  Shape shape;
  DType dtype = DType::Float32;
};

/// Shared storage seen through a shape and signed strides, which count elements.
///
/// An Array is a handle: a copy shares the data, and a const one may still be written through.
/// The views below check nothing; ops check their arguments first.
class Array {
 public:
  Array() = default;

  /// A shape and dtype without data.
  explicit Array(const Spec& spec) : spec_(spec), size_(element_count(spec.shape)) {}

  Array(std::shared_ptr<Storage> storage, std::byte* data, const Spec& spec, const Dims& strides);

  /// Uninitialised and contiguous. Throws if a size is negative or too large.
  Array(const Spec& spec, Place place);

  const Spec& spec() const { return spec_; }
  const Shape& shape() const { return spec_.shape; }
  int64_t shape(int axis) const { return spec_.shape[axis]; }
  const Dims& strides() const { return strides_; }
  int64_t stride(int axis) const { return strides_[axis]; }
  DType dtype() const { return spec_.dtype; }
  int rank() const { return spec_.shape.rank(); }
  int64_t size() const { return size_; }
  int64_t item_size() const { return umiak::item_size(dtype()); }
  int64_t byte_size() const { return size_ * item_size(); }
  Place place() const { return storage_ ? storage_->place() : Place{}; }
  const std::shared_ptr<Storage>& storage() const { return storage_; }
  bool has_data() const { return storage_ != nullptr; }

  /// Whether it was made before its storage had values, and has no address yet. Kernels never get
  /// such an array. It starts where its storage does, and covers all of that.
  bool is_deferred() const { return data_ == nullptr && size_ > 0 && storage_ != nullptr; }

  /// Gives a deferred array the address that its storage has by now.
  void attach() {
    if (is_deferred()) data_ = storage_->data();
  }

  /// The element whose coordinates are all zero.
  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(data_);
  }

  /// Whether the elements lie in row-major order without gaps.
  bool is_contiguous() const { return contiguous_; }

  /// Whether several coordinates name one element, as after a broadcast.
  bool repeats_elements() const;

  /// Whether the memory spanned by the two meets. They may still have no element in common.
  bool may_overlap(const Array& other) const;

  /// The same storage, starting `offset` elements from this array's first.
  Array strided(const Shape& shape, const Dims& strides, int64_t offset = 0) const;

  /// `length` positions of `axis`, from `start` and `step` apart.
  Array slice(int axis, int64_t start, int64_t length, int64_t step = 1) const;

  /// One position of `axis`, without that axis.
  Array select(int axis, int64_t position) const;

  Array permute(const Dims& order) const;

  /// With `axis` moved to position `to` and the others in their order.
  Array move_axis(int axis, int to) const;

  /// With the last two axes swapped.
  Array transposed() const { return move_axis(rank() - 1, rank() - 2); }

  Array broadcast_to(const Shape& shape) const;

  /// The elements in row-major order under another shape, if strides can express that.
  std::optional<Array> reshape(const Shape& shape) const;

 private:
  std::shared_ptr<Storage> storage_;
  std::byte* data_ = nullptr;
  Spec spec_;
  Dims strides_;
  int64_t size_ = 0;
  bool contiguous_ = true;
};

}  // namespace umiak
