#pragma once

#include "umiak/core/pages.h"
#include "umiak/kernels/copy.h"

namespace umiak {

/// An array of zeros that gains rows. On the host, a large one lies in reserved address space and
/// never moves. A small one, and one on a GPU, moves to half as much room again when it is full.
class GrowingArray {
 public:
  /// The first size of `largest` is the most rows that it will have.
  GrowingArray(const CopyKernels& on, const Spec& largest, Place place);

  DType dtype() const { return room_.dtype(); }
  const std::shared_ptr<Storage>& storage() const { return room_.storage(); }

  void reserve(int64_t height);

  /// A view of so many rows.
  Array first(int64_t height) {
    reserve(height);
    return room_.slice(0, 0, height);
  }

  /// Has all threads fault in the memory for the rows from `first` to `height`, which are unused.
  void populate(int64_t first, int64_t height);

  /// May give back the memory of the rows from `height` on, whose values are then unset.
  void trim(int64_t height);

 private:
  Array mapped(const Spec& spec, size_t bytes);

  const CopyKernels* on_;
  int64_t most_;
  Place place_;
  std::shared_ptr<Pages> pages_;
  Array room_;
};

}  // namespace umiak
