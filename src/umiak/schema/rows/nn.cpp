#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/nn/activation.h"
#include "umiak/ops/nn/pair_loss.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/sequence/ctc.h"
#include "umiak/schema/row.h"

namespace umiak::schema {
namespace {

/// Also the weight of all the samples, which Paddle leaves at zero if nothing is reduced.
Tensors negative_log_likelihood(Op op) {
  const Tensor input = op.dense("Input");
  const auto reduction = operators::choice<LossReduction>(op, "reduction", "none sum mean");
  const auto loss_of = [&](const Tensor& x, LossReduction how) {
    return nll_loss(x, op.dense("Label"), op.optional("Weight"), op.integer("ignore_index"), how);
  };
  const Tensor loss = loss_of(input, reduction);
  if (reduction == LossReduction::None) return {loss, zeros({{}, input.dtype()})};
  return {loss, loss_of(full_like(input, -1, input.dtype()), LossReduction::Sum)};
}

Tensor kl_divergence(Op op) {
  const bool by_batch = op.text("reduction", "mean") == "batchmean";
  const LossReduction reduction =
      by_batch ? LossReduction::None
               : operators::choice<LossReduction>(op, "reduction", "none sum mean");
  const Tensor loss = kl_div(op.dense("X"), op.dense("Label"), reduction, op.flag("log_target"));
  return by_batch ? batch_mean(loss) : loss;
}

Tensor temporal_classification(Op op) {
  op.check.value(op.has_input("LogitsLength") && op.has_input("LabelsLength"),
                 "needs the lengths of the logits and of the labels");
  return warpctc(
      {op.dense("Logits"), op.dense("Label"), op.dense("LogitsLength"), op.dense("LabelsLength")},
      {op.integer("blank", 0), op.flag("norm_by_times", false)});
}

}  // namespace

Rows nn_rows() {
  return {
      {"softmax", "(Tensor x, int axis) -> out", {}, {Precision::Full, "softmax exact_softmax"}},
      {"log_softmax", "(Tensor x, int axis) -> out", {}, {Precision::Full}},
      {"gumbel_softmax",
       "(Tensor x, float temperature, bool hard, int axis) -> out",
       {.body =
            [](Op op) {
              return gumbel_softmax(op.dense("X"), op.real("temperature"), op.flag("hard"),
                                    op.integer("axis"));
            }}},
      {"dropout",
       "(Tensor x, Tensor? seed_tensor, Scalar p, bool is_test, str mode, int seed, bool "
       "fix_seed) -> out, mask",
       {.renames = {{"seed_tensor", "Seed"},
                    {"p", "dropout_prob"},
                    {"mode", "dropout_implementation"}},
        .intermediate = "mask"}},
      {"affine_channel", "(Tensor x, Tensor scale, Tensor bias, str data_layout) -> out"},
      {"batch_norm batch_norm_ sync_batch_norm_",
       "(Tensor x, Tensor mean, Tensor variance, Tensor? scale, Tensor? bias, bool is_test, "
       "float momentum, float epsilon, str data_format, bool use_global_stats, bool "
       "trainable_statistics) -> out, mean_out, variance_out, saved_mean, saved_variance, "
       "reserve_space",
       {.type = "batch_norm",
        .renames = {{"data_format", "data_layout"},
                    {"saved_mean", ""},
                    {"saved_variance", ""},
                    {"reserve_space", ""}},
        .in_place = {{"mean_out", "mean"}, {"variance_out", "variance"}}},
       {Precision::Untouched, "batch_norm"}},
      {"group_norm",
       "(Tensor x, Tensor? scale, Tensor? bias, double epsilon, int groups, str data_format) -> "
       "y, mean, variance",
       {.renames = {{"data_format", "data_layout"}}, .intermediate = "mean variance"},
       {Precision::Normalization}},
      {"instance_norm",
       "(Tensor x, Tensor? scale, Tensor? bias, float epsilon) -> y, saved_mean, saved_variance",
       {.intermediate = "saved_mean saved_variance"},
       {Precision::Untouched}},
      {"layer_norm",
       "(Tensor x, Tensor? scale, Tensor? bias, float epsilon, int begin_norm_axis) -> out, "
       "mean, variance",
       {.intermediate = "mean variance"},
       {Precision::Normalization}},
      {"norm",
       "(Tensor x, int axis, float epsilon, bool is_test=false) -> out, norm",
       {.renames = {{"is_test", ""}}},
       {Precision::Widest, "normalize"}},
      {"rnn rnn_",
       "(Tensor x, Tensor[] pre_state, Tensor[] weight_list, Tensor? sequence_length, Tensor "
       "dropout_state_in, float dropout_prob, bool is_bidirec, int input_size, int hidden_size, "
       "int num_layers, str mode, int seed, bool is_test) -> out, dropout_state_out, state[], "
       "reserve",
       {.type = "rnn",
        .renames = {{"dropout_state_in", ""}, {"dropout_state_out", ""}},
        .intermediate = "reserve",
        .list_size = [](const Arguments& given) { return count_in(given, "PreState"); }},
       {Precision::Widest, "rnn"}},

      {"cross_entropy_with_softmax",
       "(Tensor input, Tensor label, bool soft_label, bool use_softmax, bool "
       "numeric_stable_mode, int ignore_index, int axis) -> softmax, loss",
       {.type = "softmax_with_cross_entropy"},
       {Precision::Full, "softmax_with_cross_entropy cross_entropy"}},
      {"sigmoid_cross_entropy_with_logits",
       "(Tensor x, Tensor label, Tensor? pos_weight, bool normalize, int ignore_index) -> out",
       {},
       {Precision::Full, "binary_cross_entropy_with_logits sigmoid_focal_loss"}},
      {"bce_loss",
       "(Tensor input, Tensor label) -> out",
       {.body =
            [](Op op) {
              return binary_cross_entropy(op.dense("Input"), op.dense("Label"), {},
                                          LossReduction::None);
            }},
       {Precision::Full, "binary_cross_entropy"}},
      {"huber_loss",
       "(Tensor input, Tensor label, float delta) -> out, residual",
       {.renames = {{"label", "Y"}}, .intermediate = "residual"},
       {Precision::Full, "smooth_l1_loss"}},
      {"log_loss",
       "(Tensor input, Tensor label, float epsilon) -> out",
       {.renames = {{"label", "Labels"}}},
       {Precision::Full}},
      {"nll_loss",
       "(Tensor input, Tensor label, Tensor? weight, int64 ignore_index, str reduction) -> out, "
       "total_weight",
       {.body = negative_log_likelihood}},
      {"kldiv_loss",
       "(Tensor x, Tensor label, str reduction, bool log_target=false) -> out",
       {.body = kl_divergence}},
      {"warpctc",
       "(Tensor logits, Tensor label, Tensor? logits_length, Tensor? labels_length, int blank=0, "
       "bool norm_by_times=false) -> loss, warpctcgrad",
       {.intermediate = "warpctcgrad", .body = temporal_classification},
       {Precision::AlwaysFull, "ctc_loss"}},
      {"accuracy", "(Tensor x, Tensor indices, Tensor label) -> accuracy, correct, total"},
      {"edit_distance",
       "(Tensor hyps, Tensor refs, Tensor? hypslength, Tensor? refslength, bool normalized) -> "
       "sequencenum, out",
       {.renames = {{"hypslength", "HypsLength"},
                    {"refslength", "RefsLength"},
                    {"sequencenum", "SequenceNum"}}}},
      {"label_smooth", "(Tensor label, Tensor? prior_dist, float epsilon) -> out"},
  };
}

}  // namespace umiak::schema
