#include "umiak/tables/serving/row_codec.h"

#include <algorithm>
#include <cmath>

#include "umiak/core/element.h"

namespace umiak::tables {
namespace {

constexpr float kLargestCode = 127;

template <class Visitor>
auto visit_floating(DType dtype, const Visitor& visit) {
  if (dtype == DType::Float32) return visit(float{});
  if (dtype == DType::Float64) return visit(double{});
  return dtype == DType::Float16 ? visit(Float16{}) : visit(BFloat16{});
}

/// Returns false if a finite number has not stayed so.
bool convert_row(const std::byte* from, DType source, std::byte* to, DType target, int64_t width) {
  if (source == target) {
    std::memcpy(to, from, static_cast<size_t>(width * item_size(source)));
    return true;
  }
  return visit_floating(source, [&]<class From>(From /*tag*/) {
    return visit_floating(target, [&]<class To>(To /*tag*/) {
      bool fits = true;
      for (size_t i = 0; i < static_cast<size_t>(width); ++i) {
        const auto given = load_unaligned<From>(from + i * sizeof(From));
        const To made = convert<To>(given);
        fits &= std::isfinite(convert<double>(made)) == std::isfinite(convert<double>(given));
        std::memcpy(to + i * sizeof(To), &made, sizeof made);
      }
      return fits;
    });
  });
}

template <class T>
bool quantize(std::span<const T> row, std::byte* fields) {
  float largest = 0;
  for (const T x : row) {
    if (!std::isfinite(convert<float>(x))) return false;
    largest = std::max(largest, std::abs(convert<float>(x)));
  }
  const float scale = largest / kLargestCode;
  std::memcpy(fields, &scale, sizeof scale);
  auto* codes = reinterpret_cast<int8_t*>(fields + sizeof scale);
  for (const T x : row) {
    // A subnormal scale is so coarse that a quotient may be out of range.
    const float code = scale > 0 ? std::rint(convert<float>(x) / scale) : 0;
    *codes++ = static_cast<int8_t>(std::clamp(code, -kLargestCode, kLargestCode));
  }
  return true;
}

}  // namespace

std::vector<Field> RowCodec::fields() const {
  if (stored != DType::Int8) return {{"id"}, {"row", stored, width}};
  return {{"id"}, {"scale", DType::Float32}, {"row", stored, width}};
}

bool RowCodec::encode(const std::byte* row, std::byte* fields) const {
  if (stored != DType::Int8) return convert_row(row, dtype, fields, stored, width);
  return visit_floating(dtype, [&]<class T>(T /*tag*/) {
    return quantize(std::span(reinterpret_cast<const T*>(row), static_cast<size_t>(width)), fields);
  });
}

void RowCodec::decode(const std::byte* fields, std::byte* row) const {
  if (stored != DType::Int8) return void(convert_row(fields, stored, row, dtype, width));
  const auto scale = load_unaligned<float>(fields);
  const auto* codes = reinterpret_cast<const int8_t*>(fields + sizeof scale);
  visit_floating(dtype, [&]<class T>(T /*tag*/) {
    std::transform(codes, codes + width, reinterpret_cast<T*>(row),
                   [scale](int8_t code) { return convert<T>(scale * static_cast<float>(code)); });
  });
}

}  // namespace umiak::tables
