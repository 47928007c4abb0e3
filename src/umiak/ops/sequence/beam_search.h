#pragma once

// Beam search over LoD tensors, whose two levels hold offsets of prefixes for each source and of
// rows for each prefix. No gradients flow through it.

#include "umiak/dispatch/fields.h"
#include "umiak/dispatch/tensor.h"

namespace umiak {

struct Hypotheses {
  Tensor ids;
  Tensor scores;
};

struct BeamOptions {
  int64_t beam_size = 1;
  int64_t end_id = 0;
  /// The level of the candidates' LoD that groups them by source.
  int64_t level = 0;
  /// Whether the candidates' scores are totals, and not the probabilities of one step.
  bool is_accumulated = true;
  UMIAK_FIELDS(beam_size, end_id, level, is_accumulated)
};

struct BeamStep {
  /// Of shape [n, 1], with the LoD of a step.
  Hypotheses selected;
  /// The prefix that each continues, as int32 [n].
  Tensor parents;
};

/// Returns each source's best continuations. `prefixes` are read flat, and `candidates` have a row
/// for each of them. Without the prefixes' scores a finished one drops out, and without the
/// candidates' ids a column's number is its id.
BeamStep beam_search(const Hypotheses& prefixes, const Hypotheses& candidates,
                     const BeamOptions& options);

/// Returns the sentences that the steps spell, flat, with a LoD of sentences for each source and
/// tokens for each sentence. With `end_id` they are those of each source's final beam, best first
/// and without repeats of it. Otherwise every element without a child ends one.
Hypotheses beam_search_decode(TensorList ids, TensorList scores, std::optional<int64_t> end_id);

}  // namespace umiak
