#pragma once

#include "umiak/core/array.h"
#include "umiak/tables/files/layout.h"

namespace umiak::tables {

/// What a writer gathers before it writes, and a walk reads at a time. It stays in the L2 cache.
inline constexpr int64_t kPieceBytes = 512 << 10;

/// Streams a table's file to an open descriptor, and throws std::system_error if that fails.
class FileWriter {
 public:
  FileWriter(int descriptor, const Version& version, int64_t shard, DType dtype);

  /// Ends the open section and begins the next, whose blocks have about `block_bytes`.
  void begin(std::string name, std::vector<Field> fields, int64_t block_bytes);

  /// Adds a record for each line of the arrays, which are contiguous, one for each field.
  void append(std::span<const Array> columns);

  void append(std::span<const std::byte> records);

  void finish();

 private:
  /// Has `fill(records, first, count)` make `total` records, a part at a time.
  template <class Fill>
  void add(int64_t total, const Fill& fill);
  void flush();
  void write(std::span<const std::byte> bytes);

  int descriptor_;
  Description description_;
  std::vector<uint64_t> checksums_;
  /// Room for some whole blocks, of which `filled_` bytes wait to be written.
  std::vector<std::byte> buffer_;
  int64_t filled_ = 0;
  int64_t written_ = 0;
  int64_t handed_to_disk_ = 0;
};

}  // namespace umiak::tables
