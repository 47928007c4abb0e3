#include "umiak/kernels/host/id_values.h"

#include "umiak/core/generator.h"
#include "umiak/core/id_hash.h"
#include "umiak/core/parallel.h"

namespace umiak::host {
namespace {

/// The values that are worth a thread.
constexpr int64_t kGrain = 8192;

}  // namespace

Array first_rows(std::span<const int64_t> ids, int64_t width, uint64_t seed) {
  Array rows({{std::ssize(ids), width}, DType::Float32}, Place{});
  parallel_for(std::ssize(ids), grain_for(kGrain, width), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const RandomStream stream{seed, static_cast<uint64_t>(ids.data()[i])};
      float* row = rows.data<float>() + i * width;
      for (int64_t column = 0; column < width;) {
        for (const uint32_t word : stream.block(static_cast<uint64_t>(column / 4))) {
          if (column < width) row[column++] = static_cast<float>(word >> 8) * 0x1p-23F - 1;
        }
      }
    }
  });
  return rows;
}

Array shards_of(std::span<const int64_t> ids, int64_t count) {
  Check{"shards_of"}.value(count >= 1 && count <= UINT32_MAX, "cannot have ", count, " shards");
  Array shards({{std::ssize(ids)}, DType::Int64}, Place{});
  std::ranges::transform(ids, shards.data<int64_t>(), [&](int64_t id) {
    return static_cast<uint32_t>(mix_id(id)) % static_cast<uint32_t>(count);
  });
  return shards;
}

}  // namespace umiak::host
