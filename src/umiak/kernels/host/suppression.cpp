#include "umiak/kernels/host/suppression.h"

#include <algorithm>
#include <cmath>
#include <complex>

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

using Point = std::complex<double>;
using Polygon = std::vector<Point>;

double cross(Point a, Point b) { return a.real() * b.imag() - a.imag() * b.real(); }

/// Negative if the corners go clockwise.
double area_of(const Polygon& corners) {
  double twice = 0;
  for (size_t i = 2; i < corners.size(); ++i)
    twice += cross(corners[i - 1] - corners[0], corners[i] - corners[0]);
  return twice / 2;
}

Polygon anticlockwise(const double* box) {
  Polygon corners{{box[0], box[1]}, {box[2], box[3]}, {box[4], box[5]}, {box[6], box[7]}};
  if (area_of(corners) < 0) std::ranges::reverse(corners);
  return corners;
}

/// The part of a polygon on the left of the line from `from` to `to` (Sutherland and Hodgman).
Polygon clipped(const Polygon& corners, Point from, Point to) {
  Polygon kept;
  for (size_t i = 0; i < corners.size(); ++i) {
    const Point here = corners[i];
    const Point next = corners[(i + 1) % corners.size()];
    const double side = cross(to - from, here - from);
    const double next_side = cross(to - from, next - from);
    if (side >= 0) kept.push_back(here);
    if (side * next_side < 0) kept.push_back(here + (next - here) * (side / (side - next_side)));
  }
  return kept;
}

double overlap_of_quadrilaterals(const double* a, const double* b) {
  Polygon common = anticlockwise(a);
  const Polygon other = anticlockwise(b);
  const double areas = area_of(common) + area_of(other);
  if (area_of(other) == 0) return 0;
  for (size_t i = 0; i < other.size() && !common.empty(); ++i)
    common = clipped(common, other[i], other[(i + 1) % other.size()]);
  const double shared = area_of(common);
  return shared > 0 ? shared / (areas - shared) : 0;
}

double overlap_of(const double* boxes, int64_t first, int64_t second, const Suppression& how) {
  const double* a = boxes + how.coordinates * first;
  const double* b = boxes + how.coordinates * second;
  return how.coordinates == 4 ? overlap_of(a, b, how.in_pixels ? 1 : 0)
                              : overlap_of_quadrilaterals(a, b);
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
    const auto covers = [&](int64_t better) { return overlap_of(boxes, box, better, how) > limit; };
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
      const double overlap = overlap_of(boxes, order[i], order[j], how);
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
