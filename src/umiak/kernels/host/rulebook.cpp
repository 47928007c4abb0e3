#include "umiak/kernels/host/rulebook.h"

namespace umiak::host {
namespace {

using Integers = std::span<const int64_t>;

/// Entries that still have a target, and its position so far.
struct Candidates {
  std::vector<int64_t> sources;
  std::vector<int64_t> positions;
};

/// Keeps those at `sites`, and numbers them so. Both lists rise, so one walk finds them.
size_t match(Candidates& found, size_t count, Integers sites) {
  size_t kept = 0;
  for (size_t i = 0, site = 0; i < count && site < sites.size();) {
    const int64_t position = found.positions[i];
    const int64_t there = sites[site];
    found.sources[kept] = found.sources[i];
    found.positions[kept] = position == there ? static_cast<int64_t>(site) : position;
    kept += static_cast<size_t>(position == there);
    i += static_cast<size_t>(position <= there);
    site += static_cast<size_t>(position >= there);
  }
  return kept;
}

void extend(const Candidates& before, size_t count, std::span<const Integers> shares,
            const std::optional<Integers>& sites, Rulebook& rules) {
  const size_t entries = before.sources.size();
  Candidates found{std::vector<int64_t>(entries), std::vector<int64_t>(entries)};
  for (Integers taps = shares[0]; !taps.empty(); taps = taps.subspan(entries)) {
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      const int64_t share = taps[static_cast<size_t>(before.sources[i])];
      found.sources[kept] = before.sources[i];
      found.positions[kept] = before.positions[i] + share;
      kept += static_cast<size_t>(share >= 0);
    }
    if (shares.size() > 1) {
      extend(found, kept, shares.subspan(1), sites, rules);
      continue;
    }
    const auto pairs = static_cast<int64_t>(sites ? match(found, kept, *sites) : kept);
    rules.sources.insert(rules.sources.end(), found.sources.begin(), found.sources.begin() + pairs);
    rules.targets.insert(rules.targets.end(), found.positions.begin(),
                         found.positions.begin() + pairs);
    rules.counts.push_back(pairs);
  }
}

}  // namespace

Rulebook make_rulebook(std::span<const Integers> shares, size_t entries,
                       std::optional<Integers> sites) {
  Candidates all{std::vector<int64_t>(entries), std::vector<int64_t>(entries)};
  for (size_t i = 0; i < entries; ++i) all.sources[i] = static_cast<int64_t>(i);
  Rulebook rules;
  extend(all, entries, shares, sites, rules);
  return rules;
}

}  // namespace umiak::host
