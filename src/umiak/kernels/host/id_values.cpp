#include "umiak/kernels/host/id_values.h"

#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "umiak/core/host_vector.h"
#include "umiak/core/id_index.h"

namespace umiak::host {

Array shards_of(std::span<const int64_t> ids, int64_t count) {
  Check{"shards_of"}.value(count >= 1 && count <= UINT32_MAX, "cannot have ", count, " shards");
  Array shards({{std::ssize(ids)}, DType::Int64}, Place{});
  std::ranges::transform(ids, shards.data<int64_t>(),
                         [&](int64_t id) { return shard_of(id, count); });
  return shards;
}

Requests request_ids(std::span<const int64_t> ids, int64_t count) {
  const int64_t size = std::ssize(ids);
  const Array shards = shards_of(ids, count);
  const Array places(shards.spec(), Place{});
  const int64_t* shard = shards.data<int64_t>();
  // First the position at which each id first came, and later its line.
  auto* place = places.data<int64_t>();
  const IdIndex::List list{ids.data()};
  IdIndex firsts;
  firsts.reserve(size);
  firsts.each(
      size, [&](int64_t i) { return list[i]; },
      [&](int64_t i) { place[i] = firsts.find_or_add(list[i], list, [&] { return i; }); });

  std::vector<int64_t> lengths(static_cast<size_t>(count));
  for (int64_t i = 0; i < size; ++i) lengths.data()[shard[i]] += place[i] == i ? 1 : 0;
  std::vector<int64_t> next(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), next.begin(), int64_t{0});
  const Array lines({{next.back() + lengths.back(), 2}, DType::Int64}, Place{});
  auto* line = lines.data<std::array<int64_t, 2>>();
  std::fill_n(line, lines.shape(0), std::array<int64_t, 2>{});
  // Whether an id is a repeat cannot be predicted, so nothing branches on that.
  for (int64_t i = 0; i < size; ++i) {
    const int64_t first = std::exchange(place[i], next.data()[shard[i]]);
    next.data()[shard[i]] += first == i ? 1 : 0;
    place[i] = place[first];
    line[place[i]] = {ids.data()[i], line[place[i]][1] + 1};
  }
  return {lines, places, host_vector(lengths)};
}

}  // namespace umiak::host
