#include <cmath>

#include "umiak/dispatch/mode.h"
#include "umiak/graph/operator_context.h"
#include "umiak/named_ops/families.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/compression.h"
#include "umiak/ops/sparse/optimizer.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak::operators {
namespace {

/// Stages the output that goes with an input, and returns it for the step to update.
Tensor carried(OperatorContext& op, const std::string& slot) {
  const std::string output = slot + "Out";
  Tensor tensor = op.is_in_place(slot, output) ? op.dense(slot) : clone(op.dense(slot));
  op.set_output(output, tensor);
  return tensor;
}

Step step_of(OperatorContext& op, const UpdateRule& rule, const std::vector<std::string>& state) {
  Step step{rule, carried(op, "Param"), op.input("Grad"), op.number("LearningRate")};
  for (const std::string& slot : state) step.state.push_back(carried(op, slot));
  return step;
}

void sgd_on_table(OperatorContext& op) {
  const Tensor table = op.sparse("Param", Cell::Rows::Table);
  const Tensor grad = op.sparse("Grad", Cell::Rows::Any);
  const Tensor slots = op.table("Param").slots_of(op.check, Tensor(grad.sparse().rows));
  const Tensor values =
      op.is_in_place("Param", "ParamOut") ? values_of(table) : clone(values_of(table));
  op.check.type(op.output("ParamOut").kind() != Cell::Kind::Dense,
                "ParamOut must be SelectedRows, as Param is");
  op.set_output("ParamOut", with_rows_of(table, values));
  const Tensor by_slot(SelectedRows{slots.array(), grad.array(), values.shape(0)});
  optimize({Sgd{}, values, by_slot, op.number("LearningRate")});
}

void sgd(OperatorContext& op) {
  if (op.input("Param", Cell::Rows::Table).is_sparse()) return sgd_on_table(op);
  optimize(step_of(op, Sgd{}, {}));
}

void adagrad(OperatorContext& op) {
  optimize(step_of(op, Adagrad{op.real("epsilon", 1e-6)}, {"Moment"}));
}

void rmsprop(OperatorContext& op) {
  const RmsProp rule{op.real("decay", 0.9), op.real("epsilon", 1e-10), op.real("momentum", 0),
                     op.flag("centered", false)};
  Step step = step_of(op, rule, {"MeanSquare", "Moment"});
  if (rule.centered || op.has_output("MeanGradOut")) {
    const Tensor mean_grad = carried(op, "MeanGrad");
    if (rule.centered) step.state.push_back(mean_grad);
  }
  optimize(step);
}

/// Lazy Adam writes only the gradient's rows, so a separate output keeps its others.
void start_from_output(const OperatorContext& op, const std::string& slot, const Tensor& target,
                       const Tensor& rows) {
  const std::string output = slot + "Out";
  const Tensor& held = op.output(output).values();
  if (op.is_in_place(slot, output) || !held.defined() || held.shape() != target.shape() ||
      held.dtype() != target.dtype()) {
    return;
  }
  target.rebind(scatter(held, rows, gather(target, rows)));
}

void adam(OperatorContext& op) {
  const Adam rule{.beta1 = op.real("beta1", 0.9),
                  .beta2 = op.real("beta2", 0.999),
                  .epsilon = op.real("epsilon", 1e-8),
                  .lazy = op.flag("lazy_mode", false)};
  Step step = step_of(op, rule, {"Moment1", "Moment2"});
  if (rule.lazy && step.grad.is_sparse()) {
    const Tensor rows(step.grad.sparse().rows);
    start_from_output(op, "Param", step.param, rows);
    start_from_output(op, "Moment1", step.state[0], rows);
    start_from_output(op, "Moment2", step.state[1], rows);
  }
  for (const std::string slot : {"Beta1Pow", "Beta2Pow"}) {
    const Tensor power = full({{1}, op.dense(slot).dtype()}, op.number(slot));
    if (op.has_output(slot + "Out")) op.set_output(slot + "Out", power);
    step.state.push_back(power);
  }
  optimize(step);
}

int64_t rank_count(const OperatorContext& op) {
  const double ranks = op.number("nranks");
  op.check.value(ranks >= 1 && ranks <= INT32_MAX && ranks == std::floor(ranks),
                 "nranks must be a whole number of at least 1, got ", ranks);
  return static_cast<int64_t>(ranks);
}

/// How many steps ago compression began. Negative until then.
double steps_into_ramp(const OperatorContext& op) {
  const double steps = op.number("current_step") - op.real("rampup_begin_step", 0);
  op.check.value(!std::isnan(steps), "current_step and rampup_begin_step must be numbers");
  return steps;
}

void dgc_momentum(OperatorContext& op) {
  Step step = step_of(op, Momentum{op.real("mu"), op.flag("use_nesterov", false)}, {"Velocity"});
  step.grad = with_rows_of(step.grad, values_of(step.grad) / rank_count(op));
  op.set_output("Grad_out", step.grad);
  if (steps_into_ramp(op) >= 0) {
    step.rule = Sgd{};
    step.state.clear();
  }
  optimize(step);
}

Tensor regularized(const OperatorContext& op, const Tensor& grad) {
  const int64_t type = op.integer("regular_type", 0);
  const double coefficient = op.real("regular_coeff", 0);
  op.check.value(type >= 0 && type <= 2, "regular_type must be 0, 1 or 2, got ", type);
  if (type == 0) return grad;
  const Tensor param = op.dense("Param");
  op.check.value(param.shape() == grad.shape() && param.dtype() == grad.dtype(), "Param is ",
                 param.dtype(), param.shape(), " and Grad ", grad.dtype(), grad.shape());
  return grad + coefficient * (type == 1 ? sign(param) : param);
}

/// The share of the elements that stays behind at this point of the ramp.
double sparsity_at(const OperatorContext& op, double steps) {
  const std::vector<double> stages = op.reals("sparsity");
  const double length = op.real("rampup_step");
  op.check.value(!stages.empty(), "sparsity must not be empty");
  op.check.value(length > 0 && std::isfinite(length), "rampup_step must be positive, got ", length);
  for (const double share : stages) {
    op.check.value(share >= 0 && share <= 1, "sparsity must lie in [0, 1], got ", share);
  }
  const auto count = static_cast<double>(stages.size());
  return stages[static_cast<size_t>(std::clamp(steps * count / length, 0.0, count - 1))];
}

void dgc(OperatorContext& op) {
  const int64_t ranks = rank_count(op);
  const double steps = steps_into_ramp(op);
  const double sparsity = sparsity_at(op, steps);
  const Momentum rule{op.real("m", 0.9), op.flag("use_nesterov", true)};
  const Tensor grad = regularized(op, op.dense("Grad") * ranks);
  if (steps < 0) return op.set_output("Grad_out", grad);

  const auto k = static_cast<int64_t>(static_cast<double>(grad.size()) * (1 - sparsity));
  const Compressed sent = compress_gradient(grad, op.dense("U"), op.dense("V"), rule, k);
  op.set_output("U_out", sent.velocity);
  op.set_output("V_out", sent.residual);
  op.set_output("EncodeGrad", sent.message);
  op.set_output("Grad_out", zeros_like(grad));
  op.set_output("k", full({{1}, DType::Float32}, k));
  op.set_output("GatherBuff", zeros({{2 * k * ranks}, DType::Float32}));
}

template <void (*Run)(OperatorContext&)>
void without_history(OperatorContext& op) {
  const NoGrad no_grad;
  Run(op);
}

}  // namespace

void register_optimizers() {
  register_operator({"sgd", "Param Grad LearningRate", "ParamOut", "", without_history<sgd>});
  register_operator({"adagrad", "Param Grad Moment LearningRate", "ParamOut MomentOut", "epsilon",
                     without_history<adagrad>});
  register_operator({"rmsprop", "Param Grad MeanSquare Moment MeanGrad LearningRate",
                     "ParamOut MeanSquareOut MomentOut MeanGradOut",
                     "epsilon decay momentum centered", without_history<rmsprop>});
  register_operator({"adam", "Param Grad LearningRate Moment1 Moment2 Beta1Pow Beta2Pow",
                     "ParamOut Moment1Out Moment2Out Beta1PowOut Beta2PowOut",
                     "beta1 beta2 epsilon lazy_mode", without_history<adam>});
  register_operator({"dgc_momentum", "Param Grad Velocity LearningRate current_step nranks",
                     "ParamOut VelocityOut Grad_out", "mu use_nesterov rampup_begin_step",
                     without_history<dgc_momentum>});
  register_operator(
      {"dgc", "U V Grad Param current_step nranks", "U_out V_out Grad_out EncodeGrad k GatherBuff",
       "m sparsity use_nesterov rampup_begin_step rampup_step regular_coeff regular_type",
       without_history<dgc>});
}

}  // namespace umiak::operators
