#include "umiak/ops/sparse/optimizer.h"

#include "umiak/dispatch/call.h"
#include "umiak/dispatch/fusion/tiles.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/linalg/p_norm.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/rescaling.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/sparse.h"
#include "umiak/tables/embedding_table.h"

namespace umiak {
namespace {

std::string_view name_of(const UpdateRule& rule) {
  constexpr std::array<std::string_view, 5> kNames{"sgd", "momentum", "adagrad", "rmsprop", "adam"};
  return kNames[rule.index()];
}

/// How many tensors of the parameter's shape the rule keeps.
size_t state_count(const UpdateRule& rule) {
  if (const auto* adam = std::get_if<Adam>(&rule)) return adam->amsgrad ? 3 : 2;
  if (const auto* rmsprop = std::get_if<RmsProp>(&rule)) return rmsprop->centered ? 3 : 2;
  return std::holds_alternative<Sgd>(rule) ? 0 : 1;
}

size_t power_count(const UpdateRule& rule) { return std::holds_alternative<Adam>(rule) ? 2 : 0; }

/// Whether a row that a sparse gradient lacks stays as it is, state and all: because lazy Adam asks
/// for that, or because a step with a gradient of zero would change nothing.
bool rests_absent_rows(const UpdateRule& rule, bool has_penalty) {
  if (const auto* adam = std::get_if<Adam>(&rule)) return adam->lazy;
  return !has_penalty &&
         (std::holds_alternative<Sgd>(rule) || std::holds_alternative<Adagrad>(rule));
}

/// The list of `state` holds the rule's tensors, then its powers, then the master weights if any.
struct Optimize {
  UpdateRule rule;
  double l1;
  double l2;
  std::shared_ptr<EmbeddingTable> table;
  std::string_view name = name_of(rule);

  void list_fields(Attributes& listed) const { add_fields(listed, "rule, l1, l2", rule, l1, l2); }

  size_t master_position() const { return state_count(rule) + power_count(rule); }

  void infer(const Tensor& param, const Tensor& grad, const Tensor& rate, const Tensor& scale,
             TensorList state) const {
    const Check check{name};
    check.type(is_floating(param.dtype()) && is_floating(grad.dtype()),
               "needs a floating parameter and gradient, got ", param.dtype(), " and ",
               grad.dtype());
    const Shape shape = grad.is_sparse() ? grad.stored_rows().dense_shape() : grad.shape();
    check.value(agree(shape, param.shape()), "the parameter has shape ", param.shape(),
                " and the gradient ", shape);
    check.value(agree(rate.size(), 1) && agree(scale.size(), 1),
                "the learning rate and the gradient's scale must each be one number");
    const DType precise = compute_dtype(param.dtype());
    for (size_t i = 0; i < state.size(); ++i) {
      if (i >= state_count(rule) && i < master_position()) {
        check.value(agree(state[i].size(), 1) && is_floating(state[i].dtype()),
                    "a beta's power must be one number, got ", state[i].dtype(), state[i].shape());
      } else {
        check.value(agree(state[i].shape(), param.shape()) && state[i].dtype() == precise,
                    "its state must be ", precise, param.shape(), ", got ", state[i].dtype(),
                    state[i].shape());
      }
    }
  }

  void expand(const Tensor& param, const Tensor& grad, const Tensor& rate, const Tensor& scale,
              TensorList state) const {
    const Place place = param.place();
    const Backend& on = backend_for(place);
    const auto reachable = [&](const Tensor& number) {
      return number.place().is_gpu() ? to_place(number.array(), place) : number.array();
    };
    Update update{.rule = rule,
                  .learning_rate = reachable(rate),
                  .grad_scale = reachable(scale),
                  .l1 = l1,
                  .l2 = l2};

    std::vector<std::pair<const Tensor*, Array*>> written{{&param, &update.param}};
    for (size_t i = 0; i < state_count(rule); ++i)
      written.emplace_back(&state[i], &update.state[i]);
    if (state.size() > master_position()) written.emplace_back(&state.back(), &update.master);
    for (const auto& [tensor, array] : written) {
      Check{name}.type(tensor->is_dense(), "needs a dense parameter and dense state");
      // State follows a parameter that has moved.
      if (tensor->place() != place) tensor->rebind(to_place(*tensor, place));
      detail::check_writable(Check{name}, *tensor);
      tensor->prepare_write();
      *array = on.contiguous(tensor->array());
    }
    for (size_t i = 0; i < power_count(rule); ++i) {
      const Tensor& power = state[state_count(rule) + i];
      if (power.place().is_gpu() && !place.is_gpu()) power.rebind(to_place(power, place));
      power.prepare_write();
      update.powers[i] = power.array();
    }
    if (grad.is_sparse()) update.rows = to_place(grad.stored_rows().rows, place);
    const DType precise = compute_dtype(param.dtype());
    const bool may_wait = grad.is_sparse() && grad.dtype() == precise && place.is_cpu();
    const DeferredRows deferred(name, may_wait ? grad.stored() : Array(), 1);
    update.computed_grad = deferred.get();
    if (update.computed_grad == nullptr) {
      update.grad = on.contiguous(to_place(grad.array(), place), precise);
      for (const auto& [tensor, array] : written) {
        if (update.grad.may_overlap(*array)) update.grad = on.copy_of(update.grad);
      }
    }
    update.every_row = !rests_absent_rows(rule, l1 != 0 || l2 != 0);
    RowRounding rounding;
    if (table && is_half(param.dtype()) && param.rank() == 2 && !update.master.has_data()) {
      const auto first_seed = static_cast<int64_t>(table->settings().first_rows.seed);
      const int64_t seed = first_seed ^ (table->steps() << 16);
      rounding = {{IndexEntry::tag_of(seed)}, to_place(table->slot_ids(), place)};
      update.rounding = &rounding;
    }
    on.optimize(update);

    for (const auto& [tensor, array] : written) {
      if (!tensor->array().is_contiguous()) on.copy(*array, tensor->array());
      tensor->array().storage()->count_write();
    }
  }
};

/// Scales each row of the gradient, and takes a step of plain descent on that.
struct OptimizeByRow {
  static constexpr std::string_view name = "row_wise_adagrad";
  double epsilon;
  double l1;
  double l2;
  std::shared_ptr<EmbeddingTable> table;

  void list_fields(Attributes& listed) const {
    add_fields(listed, "epsilon, l1, l2", epsilon, l1, l2);
  }

  static void infer(const Tensor& param, const Tensor& grad, const Tensor& /*rate*/,
                    const Tensor& moment) {
    const Check check{name};
    const Shape shape = grad.is_sparse() ? grad.stored_rows().dense_shape() : grad.shape();
    check.value(param.rank() == 2 && agree(shape, param.shape()),
                "needs a matrix and a gradient of its shape, got ", param.shape(), " and ", shape);
    check.value(agree(moment.shape(), Shape{param.shape(0), 1}),
                "needs a moment for each row, got shape ", moment.shape());
  }

  void expand(const Tensor& param, const Tensor& grad, const Tensor& rate,
              const Tensor& moment) const {
    const Place place = param.place();
    const PlaceGuard here(place);
    if (moment.place() != place) moment.rebind(to_place(moment, place));
    const Addressing how{name};
    const Tensor merged =
        pool_rows(to_place(with_rows_of(grad, cast(values_of(grad), moment.dtype())), place));
    const Tensors rows{merged.is_sparse() ? Tensor(merged.sparse().rows)
                                          : arange(0, param.shape(0), 1, DType::Int64)};
    Tensor values = values_of(merged);
    if ((l1 != 0 || l2 != 0) && values.size() > 0) {
      // A GPU leaves a row several slots, of which only the first has its sum.
      const Tensor before = concat(Tensors{full({{1}, DType::Int64}, -1), rows[0]}, 0);
      const Tensor is_repeat = equal(Tensor(before.array().slice(0, 0, rows[0].size())), rows[0]);
      const Tensor weights = cast(gather_at(how, param, rows), moment.dtype());
      values = values + where(unsqueeze(is_repeat, {1}), 0, weights * l2 + sign(weights) * l1);
    }
    scatter_at(how, moment, rows, mean(values * values, {1}, true), Combine::Add, Write::InPlace);
    const Tensor scaled = values / (sqrt(gather_at(how, moment, rows)) + epsilon);
    optimize({.rule = Sgd{},
              .param = param,
              .grad = with_rows_of(merged, scaled),
              .learning_rate = rate,
              .table = table});
  }
};

struct ClipByValue {
  static constexpr std::string_view name = "clip_by_value";
  double min;
  double max;
  UMIAK_FIELDS(min, max)

  static Spec infer(const Tensor& grad) { return grad.spec(); }

  Tensor expand(const Tensor& grad) const {
    // Bounds that exclude zero reach the absent rows too.
    const Tensor merged = min > 0 || max < 0 ? to_dense(grad) : pool_rows(grad);
    return with_rows_of(merged, clip(values_of(merged), min, max));
  }
};

struct ClipByNorm {
  static constexpr std::string_view name = "clip_by_norm";
  double max_norm;
  UMIAK_FIELDS(max_norm)

  Specs infer(TensorList grads) const {
    Check{name}.value(max_norm >= 0, "the largest norm must not be negative, got ", max_norm);
    Specs specs;
    for (const Tensor& grad : grads) specs.push_back(grad.spec());
    return specs;
  }

  /// In float64, as that of float32 numbers may be beyond their range.
  static Tensor norm_of(const Tensor& values) {
    constexpr double kHeadroom = 0x1p32;
    if (is_at_hand(values)) {
      const Tensor norm = vector_norm(values);
      if (is_within_range(norm)) return cast(norm, DType::Float64);
    }
    return cast(vector_norm(values / kHeadroom), DType::Float64) * kHeadroom;
  }

  Tensors expand(TensorList grads) const {
    if (grads.empty()) return {};
    Tensors clipped;
    Tensors norms;
    for (const Tensor& grad : grads) {
      clipped.push_back(pool_rows(grad));
      const Tensor values = cast(values_of(clipped.back()), compute_dtype(grad.dtype()));
      norms.push_back(norm_of(values));
    }
    const Tensor norm = vector_norm(stack(norms, 0));
    const Tensor factor = where(less_than(max_norm, norm), max_norm / norm, 1);
    for (Tensor& grad : clipped) {
      const Tensor scaled = values_of(grad) * cast(factor, compute_dtype(grad.dtype()));
      grad = with_rows_of(grad, cast(scaled, grad.dtype()));
    }
    return clipped;
  }
};

}  // namespace

void optimize(const Step& step) {
  const Optimize op{step.rule, step.l1, step.l2, step.table};
  Check{op.name}.value(step.state.size() == op.master_position(), "needs ", op.master_position(),
                       " state tensors, got ", step.state.size());
  Tensors state = step.state;
  if (step.master.defined()) state.push_back(step.master);
  const NoGrad no_grad;
  const PlaceGuard numbers_on_host(Place{});
  call(op, step.param, step.grad, tensor_for(step.learning_rate, DType::Float64),
       tensor_for(step.grad_scale, DType::Float64), TensorList(state));
}

void optimize_by_row(const Step& step) {
  const NoGrad no_grad;
  const PlaceGuard numbers_on_host(Place{});
  call(OptimizeByRow{std::get<Adagrad>(step.rule).epsilon, step.l1, step.l2, step.table},
       step.param, step.grad, tensor_for(step.learning_rate, DType::Float64), step.state.at(0));
}

Tensor clip_by_value(const Tensor& grad, double min, double max) {
  return call(ClipByValue{min, max}, grad);
}

Tensor clip_by_norm(const Tensor& grad, double max_norm) {
  return clip_by_global_norm({&grad, 1}, max_norm)[0];
}

Tensors clip_by_global_norm(TensorList grads, double max_norm) {
  return call(ClipByNorm{max_norm}, grads);
}

}  // namespace umiak
