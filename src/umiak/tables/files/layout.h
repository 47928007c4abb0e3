#pragma once

// What the writer and the readers of a table's file agree on. docs/tables.md describes the format.

#include <bit>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "umiak/core/dtype.h"

namespace umiak::tables {

static_assert(std::endian::native == std::endian::little);

inline constexpr int kFormat = 2;
inline constexpr std::string_view kMagic = "UMIAKTBL";

/// A file's last bytes.
struct Trailer {
  /// Where the blocks' checksums begin, and the description that follows them.
  uint64_t checksums;
  uint64_t description;
  /// Of all from the checksums up to here.
  uint64_t checksum;
  std::array<char, kMagic.size()> magic;
};

/// A part of each record: `width` elements.
struct Field {
  std::string name;
  DType dtype = DType::Int64;
  int64_t width = 1;

  int64_t size() const { return width * item_size(dtype); }
  bool operator==(const Field&) const = default;
};

/// Records of one size, without gaps. Each run of `per_block` is a block, and has a checksum.
struct Section {
  std::string name;
  std::vector<Field> fields;
  int64_t count = 0;
  int64_t per_block = 1;

  int64_t record_size() const;
  int64_t block_count() const { return (count + per_block - 1) / per_block; }
};

/// One save of a table, which has a file for each shard.
struct Version {
  /// 16 hexadecimal digits that no other version has.
  std::string stamp;
  /// For a delta, the stamp of the version that it changes. Otherwise empty.
  std::string base;
  int64_t shards = 1;

  bool operator==(const Version&) const = default;
};

struct Description {
  Version version;
  int64_t shard = 0;
  /// That of the table, whatever its rows are stored as.
  DType dtype = DType::Float32;
  std::vector<Section> sections;
};

bool is_stamp(std::string_view text);

std::string to_json(const Description& description);

/// Throws a ValueError that begins with `subject` unless each number is within its limits.
Description parse_description(std::string_view subject, std::string_view json);

uint64_t checksum_of(std::span<const std::byte> bytes);

/// A record's fields are not aligned.
template <class T>
T load_unaligned(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// Copies `count` pieces of `size` bytes, which lie so many bytes apart on each side.
void copy_strided(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                  int64_t size, int64_t count);

}  // namespace umiak::tables
