#include "umiak/kernels/host/suppression.h"

#include <algorithm>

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

}  // namespace

std::vector<int64_t> suppress(const double* boxes, std::span<const double> scores,
                              const Suppression& how) {
  std::vector<int64_t> order;
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    if (scores.data()[i] > how.least_score) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return scores.data()[i]; });
  if (how.candidates >= 0 && how.candidates < std::ssize(order)) {
    order.resize(static_cast<size_t>(how.candidates));
  }
  std::vector<int64_t> kept;
  double limit = how.overlap;
  for (const int64_t box : order) {
    const auto covers = [&](int64_t better) {
      return overlap_of(boxes + 4 * box, boxes + 4 * better, how.in_pixels ? 1 : 0) > limit;
    };
    if (std::ranges::any_of(kept, covers)) continue;
    kept.push_back(box);
    if (how.decay < 1 && limit > 0.5) limit *= how.decay;
  }
  return kept;
}

}  // namespace umiak::host
