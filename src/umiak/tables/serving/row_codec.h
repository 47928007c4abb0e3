#pragma once

#include "umiak/tables/files/layout.h"

namespace umiak::tables {

/// How a served table stores rows of `width` elements of the floating `dtype`: in a floating dtype,
/// or as int8 after a float32 scale, which takes 127 to the row's largest magnitude.
struct RowCodec {
  DType dtype = DType::Float32;
  DType stored = DType::Float32;
  int64_t width = 1;

  bool operator==(const RowCodec&) const = default;

  bool is_valid() const {
    return is_floating(dtype) && (is_floating(stored) || stored == DType::Int8);
  }

  /// Those of a record, whose id comes first.
  std::vector<Field> fields() const;

  /// Fills the fields after the id. Returns false if `stored` cannot hold one of the numbers.
  bool encode(const std::byte* row, std::byte* fields) const;

  void decode(const std::byte* fields, std::byte* row) const;
};

}  // namespace umiak::tables
