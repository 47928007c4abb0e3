#include "umiak/core/lod.h"

#include <algorithm>

namespace umiak {

std::optional<std::string> lod_fault(const Lod& lod, std::optional<int64_t> rows) {
  // From the last level up, so that each is held against one that is sound.
  std::optional<int64_t> count = rows;
  for (size_t level = lod.size(); level-- > 0;) {
    const std::vector<int64_t>& offsets = lod[level];
    const auto fault = [&](const std::string& what) {
      return "level " + std::to_string(level) + " " + what;
    };
    if (offsets.empty() || offsets.front() != 0) return fault("does not start at 0");
    if (const auto drop = std::ranges::is_sorted_until(offsets); drop != offsets.end()) {
      return fault("falls from " + std::to_string(drop[-1]) + " to " + std::to_string(*drop));
    }
    if (count && offsets.back() != *count) {
      return fault("ends at " + std::to_string(offsets.back()) + ", but there are " +
                   std::to_string(*count) +
                   (level + 1 == lod.size() ? " rows" : " sequences below"));
    }
    count = std::ssize(offsets) - 1;
  }
  return std::nullopt;
}

std::vector<int64_t> row_offsets(const Lod& lod, size_t level) {
  std::vector<int64_t> offsets = lod[level];
  for (size_t below = level + 1; below < lod.size(); ++below) {
    for (int64_t& offset : offsets) offset = lod[below][static_cast<size_t>(offset)];
  }
  return offsets;
}

}  // namespace umiak
