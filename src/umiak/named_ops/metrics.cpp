// Operators that judge or sift a model's results. None has a gradient.

#include "umiak/kernels/backend.h"
#include "umiak/kernels/host/sequence_metrics.h"
#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/nn/auc.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/sequence/sequence.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

Tensor number(double value) { return full({{1}, DType::Float32}, value); }
Tensor count(int64_t value) { return full({{1}, DType::Int64}, value); }
double share(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

Tensors accuracy(Op op) {
  const Tensor best = op.dense("Indices");
  const Tensor labels = op.dense("Label");
  op.check.value(best.rank() == 2 && agree(labels.size(), best.shape(0)), "got labels of shape ",
                 labels.shape(), " for guesses of shape ", best.shape());
  const Tensor hits = any(equal(best, reshaped(labels, {best.shape(0), 1})), {1});
  const Tensor correct = one_or_more(op, sum(hits, {}, false, DType::Int32));
  const Tensor total = one_or_more(op, sum(ones_like(hits), {}, false, DType::Int32));
  return {cast(correct, DType::Float32) / cast(maximum(total, 1), DType::Float32), correct, total};
}

Tensors area_under_curve(Op op) {
  choice(op, "curve", "ROC");
  const Auc next =
      update_auc(op.dense("Predict"), op.dense("Label"), op.dense("StatPos"), op.dense("StatNeg"),
                 op.integer("num_thresholds", 8191) + 1, op.integer("slide_steps", 1));
  return {one_or_more(next.area), next.positives, next.negatives};
}

/// The ids in a slot, which is a padded batch if there are lengths.
std::vector<Positions> sequences_in(Op op, std::string_view slot, std::string_view lengths) {
  Tensor x = op.dense(slot);
  if (op.has_input(lengths)) x = sequence_unpad(x, read_integers(op.check, op.dense(lengths)));
  const Positions& offsets = sequences_of(op.check, x);
  op.check.value(x.size() == x.shape(0), slot, " needs one id a step, got shape ", x.shape());
  const Positions ids = read_integers(op.check, x);
  std::vector<Positions> sequences;
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    sequences.emplace_back(ids.begin() + offsets[i], ids.begin() + offsets[i + 1]);
  }
  return sequences;
}

Tensors edit_distances(Op op) {
  if (op.is_rehearsal()) return {stand_in({{kUnknown, 1}}), count(0)};
  const std::vector<Positions> guesses = sequences_in(op, "Hyps", "HypsLength");
  const std::vector<Positions> truths = sequences_in(op, "Refs", "RefsLength");
  op.check.value(guesses.size() == truths.size(), "got ", guesses.size(), " sequences and ",
                 truths.size(), " references");
  Positions distances;
  Positions scales;
  for (size_t i = 0; i < truths.size(); ++i) {
    distances.push_back(host::edit_distance(guesses[i], truths[i]));
    scales.push_back(op.flag("normalized", false) ? std::ssize(truths[i]) : 1);
    op.check.value(scales.back() > 0, "cannot normalize by reference ", i, ", which is empty");
  }
  const Tensor out = cast(integer_vector(distances), DType::Float32) /
                     cast(integer_vector(scales), DType::Float32);
  return {unsqueeze(out, {1}), count(std::ssize(truths))};
}

Tensors match_chunks(Op op) {
  constexpr std::array kSchemes{host::ChunkScheme::Iob, host::ChunkScheme::Ioe,
                                host::ChunkScheme::Iobes, host::ChunkScheme::Plain};
  const host::ChunkScheme scheme = kSchemes[choice(op, "chunk_scheme", "IOB IOE IOBES plain")];
  const Positions excluded = op.integers("excluded_chunk_types", {});
  const auto chunks_of = [&](const Positions& labels) {
    std::vector<host::Chunk> chunks =
        host::find_chunks(labels, scheme, op.integer("num_chunk_types"));
    std::erase_if(chunks, [&](const host::Chunk& chunk) {
      return std::ranges::count(excluded, chunk.type) > 0;
    });
    return chunks;
  };
  int64_t guessed = 0;
  int64_t labelled = 0;
  std::vector<host::Chunk> right;
  if (!op.is_rehearsal()) {
    const std::vector<Positions> guesses = sequences_in(op, "Inference", "SeqLength");
    const std::vector<Positions> truths = sequences_in(op, "Label", "SeqLength");
    op.check.value(std::ranges::equal(guesses, truths, {}, &Positions::size, &Positions::size),
                   "the labels' sequences are not those of the guesses");
    for (size_t i = 0; i < truths.size(); ++i) {
      const std::vector<host::Chunk> guess = chunks_of(guesses[i]);
      const std::vector<host::Chunk> truth = chunks_of(truths[i]);
      guessed += std::ssize(guess);
      labelled += std::ssize(truth);
      std::ranges::set_intersection(guess, truth, std::back_inserter(right));
    }
  }
  const int64_t correct = std::ssize(right);
  Tensors results{number(share(correct, guessed)),
                  number(share(correct, labelled)),
                  number(share(2 * correct, guessed + labelled)),
                  count(guessed),
                  count(labelled),
                  count(correct)};
  // An export must not take these for the results.
  for (Tensor& result : results) result = op.is_rehearsal() ? stand_in(result.spec()) : result;
  return results;
}

}  // namespace

void register_metrics() {
  constexpr LodRule kNone = LodRule::None;
  register_operator({"accuracy", "Out Indices Label", "Accuracy Correct Total", "allows_rank_0",
                     accuracy, kNone});
  register_operator({"auc", "Predict Label StatPos StatNeg", "AUC StatPosOut StatNegOut",
                     "curve num_thresholds slide_steps", area_under_curve, kNone});
  register_operator({"edit_distance", "Hyps Refs HypsLength RefsLength", "Out SequenceNum",
                     "normalized", edit_distances, kNone});
  register_operator({"chunk_eval", "Inference Label SeqLength",
                     "Precision Recall F1-Score NumInferChunks NumLabelChunks NumCorrectChunks",
                     "num_chunk_types chunk_scheme excluded_chunk_types", match_chunks, kNone});
}

}  // namespace umiak::operators
