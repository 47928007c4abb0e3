#include "umiak/ops/sequence/beam_search.h"

#include "umiak/named_ops/adapter.h"

namespace umiak::operators {
namespace {

Hypotheses some_hypotheses(const Tensor& scores, const Shape& shape) {
  return {stand_in({shape, DType::Int64}, 2), stand_in({shape, scores.dtype()}, 2)};
}

void search(OperatorContext& op) {
  const BeamStep step =
      op.is_rehearsal() ? BeamStep{some_hypotheses(op.dense("scores"), {kUnknown, 1}),
                                   stand_in({{kUnknown}, DType::Int32})}
                        : beam_search({op.dense("pre_ids"), op.optional("pre_scores")},
                                      {op.optional("ids"), op.dense("scores")},
                                      {op.integer("beam_size"), op.integer("end_id"),
                                       op.integer("level", 0), op.flag("is_accumulated", true)});
  op.set_output("selected_ids", step.selected.ids);
  op.set_output("selected_scores", step.selected.scores);
  if (op.has_output("parent_idx")) op.set_output("parent_idx", step.parents);
}

void decode(OperatorContext& op) {
  std::optional<int64_t> end_id;
  if (op.has_attribute("beam_size") || op.has_attribute("end_id")) {
    const int64_t beam_size = op.integer("beam_size");
    op.check.value(beam_size >= 1, "beam_size must be at least 1, got ", beam_size);
    end_id = op.integer("end_id");
  }
  const Tensors ids = op.list("Ids");
  const Tensors scores = op.list("Scores");
  const Hypotheses sentences = op.is_rehearsal() ? some_hypotheses(scores[0], {kUnknown})
                                                 : beam_search_decode(ids, scores, end_id);
  op.set_output("SentenceIds", sentences.ids);
  op.set_output("SentenceScores", sentences.scores);
}

}  // namespace

void register_beam_search() {
  register_operator({"beam_search", "pre_ids pre_scores ids scores",
                     "selected_ids selected_scores parent_idx",
                     "level beam_size end_id is_accumulated", search});
  register_operator({"beam_search_decode", "Ids Scores", "SentenceIds SentenceScores",
                     "beam_size end_id", decode});
}

}  // namespace umiak::operators
