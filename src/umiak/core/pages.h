#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace umiak {

/// Reserved address space, whose start can be put to use. It reads as zeros, and a page takes
/// memory only once it is written.
class Pages {
 public:
  /// With a directory, the pages are those of a nameless file there, so they may exceed the memory.
  explicit Pages(size_t size, const std::string& directory = {});
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

  /// Makes the first `bytes` usable. Throws if the system, or the disk, has no room for them.
  void commit(size_t bytes);

  /// Gives back the memory of the first `bytes`, which will not be read again.
  void discard(size_t bytes);

  /// Has the disk start on those of the rows, of so many bytes, that it alone holds. Otherwise each
  /// would be read when it is first touched, one after the other.
  void read_ahead(std::span<const int64_t> rows, size_t bytes);

 private:
  std::string directory_;
  int file_ = -1;
  void* base_;
  std::byte* data_;
  size_t size_;
  size_t committed_ = 0;
  size_t discarded_ = 0;
  /// Whether the last `read_ahead` found any, and how often the process had waited for a disk then.
  bool was_short_ = false;
  int64_t faults_ = 0;
};

}  // namespace umiak
