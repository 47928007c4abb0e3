#pragma once

#include <cstddef>

namespace umiak {

/// Reserved address space, whose start can be put to use. It reads as zeros, and a page takes
/// memory only once it is written.
class Pages {
 public:
  explicit Pages(size_t size);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

  /// Makes the first `bytes` usable. Throws if the system has no room for them.
  void commit(size_t bytes);

  /// Gives back the memory of the first `bytes`, which will not be read again.
  void discard(size_t bytes);

  /// The same for all but the first `bytes`. They stay usable.
  void trim(size_t bytes);

 private:
  void* base_;
  std::byte* data_;
  size_t size_;
  size_t committed_ = 0;
  size_t discarded_ = 0;
};

}  // namespace umiak
