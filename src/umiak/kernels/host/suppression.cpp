#include "umiak/kernels/host/suppression.h"

#include <algorithm>
#include <cmath>

namespace umiak::host {
namespace {

double overlap_of(const double* a, const double* b, double edge) {
  const auto area = [&](double width, double height) {
    return width < 0 || height < 0 ? 0 : (width + edge) * (height + edge);
  };
  const double shared = area(std::min(a[2], b[2]) - std::max(a[0], b[0]),
                             std::min(a[3], b[3]) - std::max(a[1], b[1]));
  if (shared == 0) return 0;
  return shared / (area(a[2] - a[0], a[3] - a[1]) + area(b[2] - b[0], b[3] - b[1]) - shared);
}

/// The best first.
std::vector<int64_t> candidates(std::span<const double> scores, const Suppression& how) {
  std::vector<int64_t> order;
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    if (scores.data()[i] > how.least_score) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return scores.data()[i]; });
  if (how.candidates >= 0 && how.candidates < std::ssize(order)) {
    order.resize(static_cast<size_t>(how.candidates));
  }
  return order;
}

}  // namespace

std::vector<int64_t> suppress(const double* boxes, std::span<const double> scores,
                              const Suppression& how) {
  std::vector<int64_t> kept;
  double limit = how.overlap;
  for (const int64_t box : candidates(scores, how)) {
    const auto covers = [&](int64_t better) {
      return overlap_of(boxes + 4 * box, boxes + 4 * better, how.in_pixels ? 1 : 0) > limit;
    };
    if (std::ranges::any_of(kept, covers)) continue;
    kept.push_back(box);
    if (how.decay < 1 && limit > 0.5) limit *= how.decay;
  }
  return kept;
}

std::vector<std::pair<int64_t, double>> fade(const double* boxes, std::span<const double> scores,
                                             const Suppression& how, const Fading& fading) {
  const std::vector<int64_t> order = candidates(scores, how);
  // For each box, its largest overlap with a better one.
  std::vector<double> covered(order.size());
  std::vector<std::pair<int64_t, double>> kept;
  for (size_t i = 0; i < order.size(); ++i) {
    double factor = 1;
    for (size_t j = 0; j < i; ++j) {
      const double overlap =
          overlap_of(boxes + 4 * order[i], boxes + 4 * order[j], how.in_pixels ? 1 : 0);
      covered[i] = std::max(covered[i], overlap);
      factor = std::min(
          factor, fading.sigma
                      ? std::exp((covered[j] * covered[j] - overlap * overlap) * *fading.sigma)
                      : (1 - overlap) / (1 - covered[j]));
    }
    const double score = factor * scores.data()[order[i]];
    if (score > fading.least_score) kept.emplace_back(order[i], score);
  }
  return kept;
}

}  // namespace umiak::host
