#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace umiak::tables {

/// A nameless file that only grows. It bypasses the page cache, where its file system lets it.
class DirectFile {
 public:
  /// Offsets, sizes and addresses in memory are multiples of this.
  static constexpr int64_t kPage = 4096;

  struct Read {
    int64_t offset;
    std::span<std::byte> into;
  };

  explicit DirectFile(std::string directory);
  DirectFile(const DirectFile&) = delete;
  DirectFile& operator=(const DirectFile&) = delete;
  ~DirectFile();

  int64_t size() const { return size_; }

  /// A forked process may read what the file had then, and must append nothing.
  bool is_inherited() const;

  /// If it throws, the size is as it was.
  void append(std::span<const std::byte> bytes);

  /// Gives the disk all of them at once.
  void read(std::span<const Read> reads) const;

 private:
  void read_one(Read read) const;

  std::string directory_;
  int descriptor_;
  pid_t owner_;
  int64_t size_ = 0;
};

}  // namespace umiak::tables
