#include "umiak/kernels/host/beam_search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace umiak::host {
namespace {

constexpr int64_t kNoParent = -1;

bool is_higher(double a, double b) { return a > b || (std::isnan(a) && !std::isnan(b)); }

/// The elements of all steps, numbered in order.
class Tree {
 public:
  explicit Tree(std::span<const Lod* const> steps) {
    int64_t previous = kNoParent;
    for (const Lod* lod : steps) {
      const int64_t first = std::ssize(parents_);
      const std::vector<int64_t>& children = lod->back();
      for (size_t prefix = 0; prefix + 1 < children.size(); ++prefix) {
        const int64_t parent =
            previous == kNoParent ? kNoParent : previous + static_cast<int64_t>(prefix);
        parents_.resize(static_cast<size_t>(first + children[prefix + 1]), parent);
      }
      sources_.push_back(row_offsets(*lod, 0));
      for (int64_t& offset : sources_.back()) offset += first;
      previous = first;
    }
    has_child_.resize(parents_.size());
    for (const int64_t parent : parents_) {
      if (parent != kNoParent) has_child_[static_cast<size_t>(parent)] = true;
    }
  }

  size_t source_count() const { return sources_[0].size() - 1; }
  int64_t parent(int64_t element) const { return parents_[static_cast<size_t>(element)]; }

  std::vector<int64_t> leaves(size_t source) const {
    std::vector<int64_t> elements;
    for (const std::vector<int64_t>& step : sources_) {
      for (int64_t element = step[source]; element < step[source + 1]; ++element) {
        if (!has_child_[static_cast<size_t>(element)]) elements.push_back(element);
      }
    }
    return elements;
  }

  /// The source's elements in the last step in which it has any.
  std::vector<int64_t> final_beam(size_t source) const {
    std::vector<int64_t> elements;
    for (auto step = sources_.rbegin(); step != sources_.rend() && elements.empty(); ++step) {
      elements.resize(static_cast<size_t>((*step)[source + 1] - (*step)[source]));
      std::iota(elements.begin(), elements.end(), (*step)[source]);
    }
    return elements;
  }

 private:
  std::vector<int64_t> parents_;
  std::vector<bool> has_child_;
  /// For each step, the offsets of its sources' elements.
  Lod sources_;
};

}  // namespace

Picked select_beams(const Array& scores, const Array& finished, int64_t finished_offers,
                    const std::vector<int64_t>& sources, int64_t beam_size) {
  const int64_t width = scores.shape(1);
  const double* score = scores.data<double>();
  const bool* is_finished = finished.data<bool>();
  const auto is_better = [&](int64_t a, int64_t b) {
    if (is_higher(score[a], score[b])) return true;
    if (is_higher(score[b], score[a])) return false;
    return a / width != b / width ? a > b : a < b;
  };

  Picked picked{{}, {sources, std::vector<int64_t>(static_cast<size_t>(sources.back()) + 1)}};
  std::vector<int64_t> offers;
  for (size_t source = 0; source + 1 < sources.size(); ++source) {
    offers.clear();
    for (int64_t prefix = sources[source]; prefix < sources[source + 1]; ++prefix) {
      const int64_t count = is_finished[prefix] ? finished_offers : width;
      for (int64_t i = 0; i < count; ++i) offers.push_back(prefix * width + i);
    }
    if (std::ssize(offers) > beam_size) {
      std::ranges::nth_element(offers, offers.begin() + beam_size, is_better);
      offers.resize(static_cast<size_t>(beam_size));
    }
    if (std::ranges::all_of(offers, [&](int64_t at) { return is_finished[at / width]; })) continue;
    std::ranges::sort(offers);
    picked.positions.insert(picked.positions.end(), offers.begin(), offers.end());
  }
  std::vector<int64_t>& children = picked.lod[1];
  for (const int64_t at : picked.positions) ++children[static_cast<size_t>(at / width) + 1];
  std::partial_sum(children.begin(), children.end(), children.begin());
  return picked;
}

Picked trace_sentences(std::span<const Lod* const> steps, const Array& ids, const Array& scores,
                       std::optional<int64_t> end_id) {
  const Tree tree(steps);
  Picked picked{{}, Lod(2, std::vector<int64_t>(1, 0))};
  std::vector<int64_t>& tokens = picked.positions;
  for (size_t source = 0; source < tree.source_count(); ++source) {
    std::vector<int64_t> ends = end_id ? tree.final_beam(source) : tree.leaves(source);
    if (end_id) {
      std::ranges::stable_sort(ends, is_higher,
                               [&](int64_t end) { return scores.data<double>()[end]; });
    }
    for (const int64_t end : ends) {
      for (int64_t at = end; at != kNoParent; at = tree.parent(at)) {
        if (at == end || ids.data<int64_t>()[at] != end_id) tokens.push_back(at);
      }
      std::reverse(tokens.begin() + picked.lod[1].back(), tokens.end());
      picked.lod[1].push_back(std::ssize(tokens));
    }
    picked.lod[0].push_back(std::ssize(picked.lod[1]) - 1);
  }
  return picked;
}

}  // namespace umiak::host
