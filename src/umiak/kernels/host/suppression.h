#pragma once

// Non-maximum suppression of boxes, each of which is left, top, right and bottom, or the x and y of
// a convex quadrilateral's corners in turn.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace umiak::host {

struct Suppression {
  /// Boxes must score above this, and only the best `candidates` do, unless that is negative.
  double least_score = 0;
  int64_t candidates = -1;
  /// The intersection over union above which a box is dropped. While it is above a half, each kept
  /// box multiplies it by `decay`.
  double overlap = 0.3;
  double decay = 1;
  /// Whether coordinates count pixels, so that a box includes its right and bottom edge.
  bool in_pixels = false;
  /// The numbers in a box: 4, or 8 for a quadrilateral, to which `in_pixels` does not apply.
  int64_t coordinates = 4;
};

/// The positions of the boxes that stay, the best first.
std::vector<int64_t> suppress(const double* boxes, std::span<const double> scores,
                              const Suppression& how);

/// Matrix suppression, which drops no box but lowers its score by its overlaps with better ones.
struct Fading {
  /// With a `sigma`, by a Gaussian of the overlap, and otherwise linearly.
  std::optional<double> sigma;
  /// Boxes must still score above this.
  double least_score = 0;
};

/// The position and new score of each box that stays. It reads neither `overlap` nor `decay`.
std::vector<std::pair<int64_t, double>> fade(const double* boxes, std::span<const double> scores,
                                             const Suppression& how, const Fading& fading);

}  // namespace umiak::host
