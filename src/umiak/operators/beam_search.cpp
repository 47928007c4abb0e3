#include "umiak/ops/beam_search.h"

#include "umiak/graph/operator_context.h"
#include "umiak/operators/families.h"

namespace umiak::operators {
namespace {

void search(OperatorContext& op) {
  const auto if_given = [&](std::string_view slot) {
    return op.has_input(slot) ? op.dense(slot) : Tensor();
  };
  const BeamStep step = beam_search({op.dense("pre_ids"), if_given("pre_scores")},
                                    {if_given("ids"), op.dense("scores")},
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
  const Hypotheses sentences = beam_search_decode(ids, op.list("Scores"), end_id);
  op.set_output("SentenceIds", sentences.ids);
  op.set_output("SentenceScores", sentences.scores);
}

}  // namespace

void register_beam_search() {
  register_operator({"beam_search",
                     {"pre_ids", "pre_scores", "ids", "scores"},
                     {"selected_ids", "selected_scores", "parent_idx"},
                     {"level", "beam_size", "end_id", "is_accumulated"},
                     search});
  register_operator({"beam_search_decode",
                     {"Ids", "Scores"},
                     {"SentenceIds", "SentenceScores"},
                     {"beam_size", "end_id"},
                     decode});
}

}  // namespace umiak::operators
