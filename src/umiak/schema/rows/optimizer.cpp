// The steps write to the parameter and its state, which are also their results.

#include "umiak/ops/sparse/optimizer.h"

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/schema/row.h"

namespace umiak::schema {
namespace {

Step step_of(Op op, const UpdateRule& rule, const Names& state) {
  Step step{rule, op.dense("Param"), op.input("Grad"), op.dense("LearningRate")};
  for (const std::string_view slot : state.list()) step.state.push_back(op.dense(slot));
  if (op.flag("multi_precision")) step.master = op.optional("MasterParam");
  return step;
}

void take(OperatorContext& op, const Step& step) {
  const NoGrad no_grad;
  if (!op.is_rehearsal() && !(op.has_input("SkipUpdate") && op.number("SkipUpdate") != 0))
    optimize(step);
  op.set_output("ParamOut", op.is_rehearsal() ? stand_in(step.param.spec()) : step.param);
}

void sgd(OperatorContext& op) { take(op, step_of(op, Sgd{}, "")); }

void momentum(OperatorContext& op) {
  Step step = step_of(op, Momentum{op.real("mu"), op.flag("use_nesterov")}, "Velocity");
  const std::string method = op.text("regularization_method", "");
  op.check.value(method.empty() || method == "l2_decay",
                 "regularization_method must be 'l2_decay' or empty, got '", method, "'");
  if (!method.empty()) step.l2 = op.real("regularization_coeff");
  step.grad_scale = op.real("rescale_grad");
  take(op, step);
}

void adagrad(OperatorContext& op) { take(op, step_of(op, Adagrad{op.real("epsilon")}, "Moment")); }

void rmsprop(OperatorContext& op) {
  const RmsProp rule{op.real("decay"), op.real("epsilon"), op.real("momentum"),
                     op.flag("centered")};
  take(op, step_of(op, rule, rule.centered ? "MeanSquare Moment MeanGrad" : "MeanSquare Moment"));
}

/// With or without AdamW's attributes.
void adam(OperatorContext& op) {
  const Adam rule{op.real("beta1"),   op.real("beta2"),
                  op.real("epsilon"), op.flag("with_decay", false) ? op.real("coeff") : 0,
                  op.flag("amsgrad"), op.flag("lazy_mode")};
  Step step = step_of(op, rule, rule.amsgrad ? "Moment1 Moment2 Moment2Max" : "Moment1 Moment2");
  if (const double ratio = op.real("lr_ratio", 1); ratio != 1)
    step.learning_rate = step.learning_rate * ratio;
  // Powers that all parameters share are for the caller to advance.
  for (const Tensor& power : {op.dense("Beta1Pow"), op.dense("Beta2Pow")})
    step.state.push_back(op.flag("use_global_beta_pow") ? clone(power) : power);
  take(op, step);
}

Adapter adam_adapter() {
  return {.in_place = {{"param_out", "param"},
                       {"moment1_out", "moment1"},
                       {"moment2_out", "moment2"},
                       {"moment2_max_out", "moment2_max"},
                       {"beta1_pow_out", "beta1_pow"},
                       {"beta2_pow_out", "beta2_pow"},
                       {"master_param_out", "master_param"}},
          .body = adam};
}

}  // namespace

Rows optimizer_rows() {
  constexpr Precision kUntouched = Precision::Untouched;
  return {
      {"sgd_",
       "(Tensor param, Tensor learning_rate, Tensor grad, Tensor? master_param, bool "
       "multi_precision) -> param_out, master_param_out",
       {.in_place = {{"param_out", "param"}, {"master_param_out", "master_param"}}, .body = sgd},
       {kUntouched}},
      {"momentum_",
       "(Tensor param, Tensor grad, Tensor velocity, Tensor learning_rate, Tensor? master_param, "
       "float mu, bool use_nesterov, str regularization_method, float regularization_coeff, bool "
       "multi_precision, float rescale_grad) -> param_out, velocity_out, master_param_out",
       {.in_place = {{"param_out", "param"},
                     {"velocity_out", "velocity"},
                     {"master_param_out", "master_param"}},
        .body = momentum},
       {kUntouched}},
      {"adagrad_",
       "(Tensor param, Tensor grad, Tensor moment, Tensor learning_rate, Tensor? master_param, "
       "float epsilon, bool multi_precision) -> param_out, moment_out, master_param_out",
       {.in_place = {{"param_out", "param"},
                     {"moment_out", "moment"},
                     {"master_param_out", "master_param"}},
        .body = adagrad},
       {kUntouched}},
      {"rmsprop_",
       "(Tensor param, Tensor mean_square, Tensor grad, Tensor moment, Tensor learning_rate, "
       "Tensor? mean_grad, Tensor? master_param, float epsilon, float decay, float momentum, bool "
       "centered, bool multi_precision) -> param_out, moment_out, mean_square_out, mean_grad_out, "
       "master_param_outs",
       {.in_place = {{"param_out", "param"},
                     {"moment_out", "moment"},
                     {"mean_square_out", "mean_square"},
                     {"mean_grad_out", "mean_grad"},
                     {"master_param_outs", "master_param"}},
        .body = rmsprop},
       {kUntouched}},
      {"adam_",
       "(Tensor param, Tensor grad, Tensor learning_rate, Tensor moment1, Tensor moment2, Tensor? "
       "moment2_max, Tensor beta1_pow, Tensor beta2_pow, Tensor? master_param, Tensor? "
       "skip_update, Scalar beta1, Scalar beta2, Scalar epsilon, bool lazy_mode, int64 "
       "min_row_size_to_use_multithread, bool multi_precision, bool use_global_beta_pow, bool "
       "amsgrad) -> param_out, moment1_out, moment2_out, moment2_max_out, beta1_pow_out, "
       "beta2_pow_out, master_param_out",
       adam_adapter(),
       {kUntouched}},
      {"adamw_",
       "(Tensor param, Tensor grad, Tensor learning_rate, Tensor moment1, Tensor moment2, Tensor? "
       "moment2_max, Tensor beta1_pow, Tensor beta2_pow, Tensor? master_param, Tensor? "
       "skip_update, Scalar beta1, Scalar beta2, Scalar epsilon, float lr_ratio, float coeff, bool "
       "with_decay, bool lazy_mode, int64 min_row_size_to_use_multithread, bool multi_precision, "
       "bool use_global_beta_pow, bool amsgrad) -> param_out, moment1_out, moment2_out, "
       "moment2_max_out, beta1_pow_out, beta2_pow_out, master_param_out",
       adam_adapter(),
       {kUntouched}},
  };
}

}  // namespace umiak::schema
