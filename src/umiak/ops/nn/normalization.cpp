#include "umiak/ops/nn/normalization.h"

#include <cmath>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/rescaling.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

// The kernels' ops. They take the kernels' dtypes and no empty input, and never appear in a
// program.

/// A standardization in public ops, for gradients that have gradients of their own.
struct Standardized {
  Standardized(const Tensor& x, const Dims& over, double epsilon) : axes(over) {
    const Tensor halves = half_deviations(cast(x, compute_dtype(x.dtype())), axes);
    const Tensor unit = maximum(magnitude_unit(halves, axes), std::sqrt(epsilon));
    const Tensor scaled = halves / unit;
    const Tensor gain = rsqrt(mean(square(scaled), axes, true) + epsilon / 4 / unit / unit);
    precision = gain * 0.5 / unit;
    values = scaled * gain;
  }

  /// The gradient of x, given that of the values.
  Tensor pull_back(const Tensor& grad) const {
    return precision * (grad - mean(grad, axes, true) - values * mean(grad * values, axes, true));
  }

  Dims axes;
  Tensor precision;
  Tensor values;
};

NormalizationGrads allocate_grads(const Array& x, const Tensor& weight) {
  return {x, {weight.spec(), x.place()}, {weight.spec(), x.place()}};
}

Grads as_tensors(const NormalizationGrads& grads) {
  return {Tensor(grads.x), Tensor(grads.weight), Tensor(grads.bias)};
}

/// Over the last axes, which have the shape of the weight and the bias.
struct NormalizeRows {
  static constexpr std::string_view name = "normalize_rows";
  static constexpr Keep keep = Keep::input(0) | Keep::input(1);
  double epsilon;
  UMIAK_FIELDS(epsilon)

  static Spec infer(const Tensor& x, const Tensor& /*weight*/, const Tensor& /*bias*/) {
    return x.spec();
  }

  void run(const Backend& on, const Array& x, const Array& weight, const Array& bias,
           const Array& out) const {
    on.layer_norm(x, weight, bias, epsilon, out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor x = saved.input(0);
    const Tensor weight = saved.input(1);
    if (grad_enabled()) {
      Dims axes;
      for (int axis = -weight.rank(); axis < 0; ++axis) axes.push_back(axis);
      const Standardized rows(x, axes, epsilon);
      return {rows.pull_back(grad * weight), grad * rows.values, cast(grad, weight.dtype())};
    }
    const NormalizationGrads grads = allocate_grads({x.spec(), x.place()}, weight);
    backend_for(x.place()).layer_norm_grad(x.array(), weight.array(), grad.array(), epsilon, grads);
    return as_tensors(grads);
  }
};

/// The mean, the variance and the precision.
struct ChannelMoments {
  static constexpr std::string_view name = "channel_moments";
  int axis;
  double epsilon;
  UMIAK_FIELDS(axis, epsilon)

  Specs infer(const Tensor& x) const {
    return Specs(3, {{x.shape(axis)}, compute_dtype(x.dtype())});
  }
  void run(const Backend& on, const Array& x, const Arrays& outs) const {
    on.channel_moments(x, axis, epsilon, outs[0], outs[1], outs[2]);
  }
};

struct NormalizeChannels {
  static constexpr std::string_view name = "normalize_channels";
  static constexpr Keep keep = Keep::input(0) | Keep::input(1) | Keep::inputs_from(3);
  static constexpr bool follows_layout = true;
  int axis;
  double epsilon;
  /// Whether the mean and the precision are those of x. They come without a history in any case.
  bool own_moments;
  UMIAK_FIELDS(axis, epsilon, own_moments)

  static Spec infer(const Tensor& x, const Tensor& /*weight*/, const Tensor& /*bias*/,
                    const Tensor& /*mean*/, const Tensor& /*precision*/) {
    return x.spec();
  }

  void run(const Backend& on, const Array& x, const Array& weight, const Array& bias,
           const Array& mean, const Array& precision, const Array& out) const {
    on.batch_norm(x, axis, {mean, precision, on.contiguous(weight), on.contiguous(bias)}, out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    if (grad_enabled()) return composed_backward(widen(Check{name}, grad), saved);
    const Tensor x = saved.input(0);
    const Tensor weight = saved.input(1);
    const Backend& on = backend_for(x.place());
    const ChannelTerms terms{saved.input(3).array(), saved.input(4).array(),
                             on.contiguous(weight.array())};
    const NormalizationGrads grads = allocate_grads(laid_out_like(x), weight);
    on.batch_norm_grad(x.laid_out(), axis, terms, own_moments, grad.laid_out(), grads);
    return as_tensors(grads);
  }

  Grads composed_backward(const Tensor& grad, const Saved& saved) const {
    const Tensor x = saved.input(0);
    const auto along = [&](size_t input) {
      return reshape(saved.input(input), shape_along(x, axis));
    };
    Dims others;
    for (int other = 0; other < x.rank(); ++other) {
      if (other != axis) others.push_back(other);
    }
    if (own_moments) {
      const Standardized batch(x, others, epsilon);
      return {batch.pull_back(grad * along(1)), sum(grad * batch.values, others),
              sum(grad, others)};
    }
    const Tensor scaled = grad * along(4);
    return {scaled * along(1), sum(scaled * (x - along(3)), others), sum(grad, others)};
  }
};

// The public ops.

/// The affine terms that are defined, as an op's last inputs.
Tensors terms_of(const Affine& affine) {
  Tensors terms{affine.weight, affine.bias};
  std::erase_if(terms, [](const Tensor& term) { return !term.defined(); });
  return terms;
}

/// What the ops share: epsilon, and how to read `terms_of`.
struct Scaling {
  double epsilon;
  bool has_weight;
  bool has_bias;
  UMIAK_FIELDS(epsilon, has_weight, has_bias)

  Scaling(const Affine& affine, double given_epsilon)
      : epsilon(given_epsilon),
        has_weight(affine.weight.defined()),
        has_bias(affine.bias.defined()) {}

  void validate(const Check& check, const Tensor& x, TensorList terms, const Shape& shape) const {
    check_floating(check, x);
    check.value(epsilon >= 0, "epsilon must not be negative, got ", epsilon);
    for (const Tensor& term : terms) {
      const bool fits = agree(term.shape(), shape) || agree(term.shape(), {element_count(shape)});
      check.value(fits && is_floating(term.dtype()), "weight and bias must be floating, of shape ",
                  shape, ", got ", term.dtype(), term.shape());
    }
  }

  /// Both terms in the form of `spec`, with a neutral one for each that is missing.
  Affine complete(TensorList terms, const Spec& spec) const {
    const auto fit = [&](const Tensor& term) {
      return cast(term.shape() == spec.shape ? term : reshape(term, spec.shape), spec.dtype);
    };
    return {has_weight ? fit(terms.front()) : ones(spec),
            has_bias ? fit(terms.back()) : zeros(spec)};
  }
};

struct LayerNorm {
  static constexpr std::string_view name = "layer_norm";
  static constexpr bool keeps_lod = true;
  Shape shape;
  Scaling scaling;
  UMIAK_FIELDS(shape, scaling)

  Spec infer(const Tensor& x, TensorList terms) const {
    const Check check{name};
    const int first = x.rank() - shape.rank();
    check.value(!shape.empty() && first >= 0 && std::ranges::min(shape) >= kUnknown &&
                    agree(x.shape().slice(first, x.rank()), shape),
                "normalized_shape ", shape, " is not the end of the input's shape ", x.shape());
    scaling.validate(check, x, terms,
                     shape.contains(kUnknown) ? x.shape().slice(first, x.rank()) : shape);
    return x.spec();
  }

  Tensor expand(const Tensor& x, TensorList terms) const {
    const Tensor wide = widen_on_cpu(Check{name}, x);
    const auto [weight, bias] = scaling.complete(
        terms, {x.shape().slice(x.rank() - shape.rank(), x.rank()), compute_dtype(x.dtype())});
    if (x.size() == 0) return cast(wide * weight + bias, x.dtype());
    return cast(call(NormalizeRows{scaling.epsilon}, wide, weight, bias), x.dtype());
  }
};

struct GroupNorm {
  static constexpr bool keeps_lod = true;
  std::string_view name;
  /// Without a number, each channel is a group.
  std::optional<int64_t> groups;
  int axis;
  Scaling scaling;
  UMIAK_FIELDS(name, groups, axis, scaling)

  Spec infer(const Tensor& x, TensorList terms) const {
    const Check check{name};
    const int64_t count = x.shape(axis);
    if (groups) {
      check.value(*groups > 0 && (count == kUnknown || count % *groups == 0), "cannot divide ",
                  count, " channels into ", *groups, " groups");
    }
    scaling.validate(check, x, terms, {count});
    return x.spec();
  }

  Tensor expand(const Tensor& x, TensorList terms) const {
    Tensor values = widen(Check{name}, x);
    if (x.size() > 0) values = standardize(values);
    const auto [weight, bias] = scaling.complete(terms, {shape_along(x, axis), values.dtype()});
    return cast(terms.empty() ? values : values * weight + bias, x.dtype());
  }

  Tensor standardize(const Tensor& x) const {
    const Tensor planes = moveaxis(x, {axis}, {1});
    const Tensor rows = reshape(planes, {x.shape(0), groups.value_or(x.shape(axis)), -1});
    const Tensor values = layer_norm(rows, {rows.shape(2)}, {}, scaling.epsilon);
    return moveaxis(reshape(values, planes.shape()), {1}, {axis});
  }
};

/// Its results are the normalized batch and the next running mean and variance.
struct BatchNorm {
  static constexpr std::string_view name = "batch_norm";
  static constexpr bool keeps_lod = true;
  Statistics statistics;
  double momentum;
  int axis;
  Scaling scaling;
  UMIAK_FIELDS(statistics, momentum, axis, scaling)

  BatchNorm for_test() const {
    return {statistics == Statistics::Batch ? statistics : Statistics::Running, momentum, axis,
            scaling};
  }

  Specs infer(const Tensor& x, const Tensor& mean, const Tensor& variance, TensorList terms) const {
    const Check check{name};
    const auto per_channel = [&](std::string_view what, const Tensor& vector) {
      check.value(agree(vector.shape(), {x.shape(axis)}) && is_floating(vector.dtype()), "the ",
                  what, " must be a floating vector of ", x.shape(axis), " channels, got ",
                  vector.dtype(), vector.shape());
    };
    per_channel("mean", mean);
    per_channel("variance", variance);
    scaling.validate(check, x, terms, {x.shape(axis)});
    return {x.spec(), mean.spec(), variance.spec()};
  }

  Tensors expand(const Tensor& x, const Tensor& mean, const Tensor& variance,
                 TensorList terms) const {
    // One value a channel has no spread to measure, and would leave nothing but the bias.
    const bool own = statistics != Statistics::Running && x.size() > x.shape(axis);
    // Copies, since the running statistics may move before a gradient rule reads them.
    const auto kept = [&](const Tensor& of) { return own ? of.detach() : clone(of.detach()); };
    const Tensors running{kept(mean), kept(variance)};
    if (x.size() == 0) return {clone(x), running[0], running[1]};

    const Tensor wide = widen_on_cpu(Check{name}, x);
    const DType dtype = compute_dtype(x.dtype());
    const Tensors used = own ? call(ChannelMoments{axis, scaling.epsilon}, wide) : running;
    const Tensor precision = own ? used[2] : rsqrt(cast(used[1], dtype) + scaling.epsilon);
    const auto [weight, bias] = scaling.complete(terms, {mean.shape(), dtype});
    const Tensor out = call(NormalizeChannels{axis, scaling.epsilon, own}, wide, weight, bias,
                            cast(used[0], dtype), precision);
    const auto next = [&](size_t which) {
      if (!own) return running[which];
      const Tensor past = momentum * widen(Check{name}, running[which]);
      return cast(past + (1 - momentum) * used[which], running[which].dtype());
    };
    return {cast(out, x.dtype()), next(0), next(1)};
  }
};

void store_statistics(const Check& check, const Tensor& running, const Tensor& next) {
  check.value(!next.is_symbol() || running.is_symbol(),
              "a program can update only its own variables; create the layer in static mode");
  const NoGrad no_grad;
  assign(running, next);
}

}  // namespace

Tensor layer_norm(const Tensor& x, const Shape& shape, const Affine& affine, double epsilon) {
  return call(LayerNorm{shape, {affine, epsilon}}, x, TensorList(terms_of(affine)));
}

Tensor group_norm(const Tensor& x, int64_t groups, const Affine& affine, double epsilon,
                  Channels channels) {
  const Check check{"group_norm"};
  const GroupNorm op{check.op, groups, channel_axis(check, x, channels), {affine, epsilon}};
  return call(op, x, TensorList(terms_of(affine)));
}

Tensor instance_norm(const Tensor& x, const Affine& affine, double epsilon, Channels channels) {
  const Check check{"instance_norm"};
  const GroupNorm op{check.op, std::nullopt, channel_axis(check, x, channels), {affine, epsilon}};
  return call(op, x, TensorList(terms_of(affine)));
}

Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_variance,
                  const Affine& affine, const BatchNormOptions& options) {
  const Check check{BatchNorm::name};
  const int axis = channel_axis(check, x, options.channels);
  const BatchNorm op{options.statistics, options.momentum, axis, {affine, options.epsilon}};
  const Tensors results = call(op, x, running_mean, running_variance, TensorList(terms_of(affine)));
  if (options.statistics == Statistics::Running) return results[0];
  store_statistics(check, running_mean, results[1]);
  store_statistics(check, running_variance, results[2]);
  return results[0];
}

void track_instance_statistics(const Tensor& x, const Tensor& running_mean,
                               const Tensor& running_variance, double momentum, Channels channels) {
  const Check check{"instance_norm"};
  const Tensor planes = moveaxis(widen(check, x.detach()), {channel_axis(check, x, channels)}, {1});
  for (const Tensor& running : {running_mean, running_variance}) {
    check.value(agree(running.shape(), {planes.shape(1)}) && is_floating(running.dtype()),
                "a running statistic must be a floating vector of ", planes.shape(1),
                " channels, got ", running.dtype(), running.shape());
  }
  if (x.size() == 0) return;
  const Tensor rows = flatten(unsqueeze(planes, {-1}), 2);
  const auto move = [&](const Tensor& running, const Tensor& of_samples) {
    const Tensor next =
        momentum * widen(check, running.detach()) + (1 - momentum) * mean(of_samples, {0});
    store_statistics(check, running, cast(next, running.dtype()));
  };
  move(running_mean, mean(rows, {2}));
  move(running_variance, variance(rows, {2}, false, 0));
}

}  // namespace umiak
