#pragma once

#include <span>

#include "umiak/core/array.h"

namespace umiak {

/// A hash index from the ids in a growing list to their slots in it. It lies in host memory.
class RowIndex {
 public:
  static constexpr int64_t kAbsent = -1;

  /// How many slots of the list it has seen.
  int64_t size() const { return size_; }

  /// Takes in the slots from `size()` on. `rows` must start with the ids that it has seen.
  void extend(std::span<const int64_t> rows);

  /// Writes the first slot that holds each id, or kAbsent.
  void find(std::span<const int64_t> ids, int64_t* slots) const;

 private:
  struct Entry {
    int64_t id;
    int64_t slot;

    bool is_free() const { return slot == kAbsent; }
  };

  /// Calls `visit(i, entry)` with the entry that holds `ids[i]`, or the free one where it belongs.
  template <class Visit>
  void probe(std::span<const int64_t> ids, int64_t begin, int64_t end, Visit visit) const;

  Array entries_;
  int64_t capacity_ = 0;
  int64_t size_ = 0;
};

}  // namespace umiak
