#pragma once

// The bookkeeping of beam search. It is small and serial, and runs on the host for every device.
// Scores are contiguous float64, among which NaN is highest, as it is for `top_k`.

#include <optional>
#include <span>

#include "umiak/core/array.h"
#include "umiak/core/lod.h"

namespace umiak::host {

/// Flat positions of scores, and how they group.
struct Picked {
  std::vector<int64_t> positions;
  Lod lod;
};

/// Picks each source's best offers, ordered by prefix and then by falling score. `scores` has a row
/// for each prefix, in falling order, and `sources` holds offsets of prefixes. A prefix that is
/// `finished` (bool) offers only the first `finished_offers` of its row.
Picked select_beams(const Array& scores, const Array& finished, int64_t finished_offers,
                    const std::vector<int64_t>& sources, int64_t beam_size);

/// Picks the tokens of each source's sentences. `ids` (int64) and `scores` hold the elements of all
/// steps in order, and the steps' LoDs have been checked to form a tree. With `end_id` the
/// sentences are those of the final beam, best first, and without it those of all leaves.
Picked trace_sentences(std::span<const Lod* const> steps, const Array& ids, const Array& scores,
                       std::optional<int64_t> end_id);

}  // namespace umiak::host
