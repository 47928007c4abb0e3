#include "umiak/kernels/host/sequence_metrics.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string_view>
#include <utility>

#include "umiak/core/error.h"

namespace umiak::host {

int64_t edit_distance(std::span<const int64_t> first, std::span<const int64_t> second) {
  std::vector<int64_t> costs(second.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const int64_t id : first) {
    int64_t diagonal = costs[0]++;
    for (size_t j = 0; j < second.size(); ++j) {
      const int64_t replaced = std::exchange(diagonal, costs[j + 1]) + (id == second[j] ? 0 : 1);
      costs[j + 1] = std::min({replaced, costs[j] + 1, costs[j + 1] + 1});
    }
  }
  return costs.back();
}

std::vector<Chunk> find_chunks(std::span<const int64_t> labels, ChunkScheme scheme, int64_t types) {
  constexpr std::array<std::string_view, 4> kTags{"I", "BI", "IE", "BIES"};
  const std::string_view tags = kTags[static_cast<size_t>(scheme)];
  std::vector<Chunk> chunks;
  bool is_open = false;
  for (int64_t i = 0; i < std::ssize(labels); ++i) {
    const int64_t label = labels.data()[i];
    const int64_t type = label / std::ssize(tags);
    Check{"chunk_eval"}.index(label >= 0 && type <= types, "label ", label, " is out of range for ",
                              types, " types");
    const char tag = type == types ? 'O' : tags[static_cast<size_t>(label) % tags.size()];
    if (is_open && (tag == 'I' || tag == 'E') && chunks.back().type == type) {
      chunks.back().end = i + 1;
    } else if (tag != 'O') {
      chunks.push_back({i, i + 1, type});
    }
    is_open = tag == 'B' || tag == 'I';
  }
  return chunks;
}

}  // namespace umiak::host
