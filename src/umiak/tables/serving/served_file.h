#pragma once

#include <atomic>
#include <optional>

#include "umiak/core/id_hash.h"
#include "umiak/tables/files/table_file.h"
#include "umiak/tables/serving/row_codec.h"

namespace umiak::tables {

/// One shard of one version of a served table, mapped. Any number of threads may read it.
///
/// Its records are numbered from 1: the rows, and then the ids that a delta erases. Its index holds
/// those numbers, or 0, by linear probing. A block is verified when it is first read, so that
/// opening takes no time, and any method may throw for a damaged one.
class ServedFile {
 public:
  static uint32_t hash_of(int64_t id) { return static_cast<uint32_t>(mix_id(id) >> 32); }
  static int64_t home_of(uint32_t hash, int64_t slots) {
    return static_cast<int64_t>(uint64_t{hash} * static_cast<uint64_t>(slots) >> 32);
  }

  explicit ServedFile(TableFile file);
  ServedFile(const ServedFile&) = delete;
  ServedFile& operator=(const ServedFile&) = delete;

  const TableFile& file() const { return file_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  const RowCodec& codec() const { return codec_; }

  int64_t row_count() const { return rows_.count; }
  const std::byte* row_record(int64_t position) const { return record(rows_, position); }

  /// The id's record. Null if this version erases it, and nothing if it leaves it as it was.
  std::optional<const std::byte*> find(int64_t id) const;

  /// Fetch what `find` will read first, and then what it will read second.
  void prefetch_slot(int64_t id) const;
  void prefetch_record(int64_t id) const;

  void verify_all() const;

 private:
  const std::byte* address(const Located& section, int64_t position) const {
    return bytes_.data() + section.offset + position * section.stride;
  }
  const std::byte* record(const Located& section, int64_t position) const;

  TableFile file_;
  std::span<const std::byte> bytes_;
  const Located& rows_;
  const Located& erased_;
  const Located& index_;
  RowCodec codec_;
  mutable std::vector<std::atomic<bool>> is_verified_;
};

}  // namespace umiak::tables
