// Finds each product with constant weights, and follows its result through what can be joined.

#include <cmath>

#include "umiak/inference/passes.h"
#include "umiak/inference/product.h"
#include "umiak/kernels/backend.h"
#include "umiak/named_ops/image.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::inference {
namespace {

using Form = Curve::Form;
using Kind = Product::Kind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::vector<double> numbers_of(const Tensor& x) {
  const Array numbers = on_host(x.array(), DType::Float64);
  return {numbers.data<double>(), numbers.data<double>() + numbers.size()};
}

ChannelMap uniform_map(int64_t channels, double gain, double shift) {
  const auto count = static_cast<size_t>(channels);
  return {std::vector(count, gain), std::vector(count, shift)};
}

/// Undefined unless the slot has one constant of float32.
Tensor constant_in(const Draft& draft, const Operation& operation, std::string_view slot) {
  const std::optional<VariableId> id = one_of(operation.inputs, slot);
  const Tensor value = id ? draft.constant(*id) : Tensor();
  const bool fits = value.defined() && value.dtype() == DType::Float32 && value.size() > 0;
  return fits ? value : Tensor();
}

std::optional<Product> as_convolution(const Draft& draft, const Operation& operation) {
  const OperatorContext op = attributes_of(operation);
  const bool transposes = operation.type == "conv2d_transpose";
  Product product{transposes ? Kind::TiledTranspose : Kind::Convolution,
                  constant_in(draft, operation, "Filter"), operators::conv_options(op, 2)};
  const Tensor bias = constant_in(draft, operation, "Bias");
  const Tensor& weight = product.weight;
  ConvOptions& options = product.options;
  if (!weight.defined() || weight.rank() != 4 || options.format.channels_last ||
      options.groups < 1 || weight.shape(0) % options.groups != 0 ||
      operation.inputs.size() != (bias.defined() ? 3 : 2) ||
      (bias.defined() && bias.size() != product.channels())) {
    return std::nullopt;
  }
  Windows& windows = options.windows;
  windows.size = weight.shape().slice(2, 4);
  windows = windows.checked(op.check, 2);
  const auto is_zero = [](const auto& all) {
    return std::ranges::count(all, 0) == std::ranges::ssize(all);
  };
  const bool tiles = windows.stride == windows.size && windows.dilation == Dims{1, 1} &&
                     is_zero(windows.before) && is_zero(windows.after) && !windows.same &&
                     options.groups == 1 && op.integers("output_size", {}).empty() &&
                     is_zero(op.integers("output_padding", {}));
  if (transposes && !tiles) return std::nullopt;
  product.map = uniform_map(product.channels(), 1, 0);
  if (bias.defined()) product.map.shift = numbers_of(bias);
  return product;
}

std::optional<Product> as_matrix(const Draft& draft, const Operation& operation) {
  const OperatorContext op = attributes_of(operation);
  Product product{Kind::Matrix, constant_in(draft, operation, "Y")};
  if (!product.weight.defined() || product.weight.rank() != 2 || operation.inputs.size() != 2 ||
      op.flag("transpose_X", false) || op.flag("trans_x", false) ||
      op.integer("y_num_col_dims", 1) != 1) {
    return std::nullopt;
  }
  if (op.flag("transpose_Y", false) || op.flag("trans_y", false)) {
    product.weight = reverse_axes(product.weight);
  }
  if (operation.type == "mul") {
    const int64_t axes = op.integer("x_num_col_dims", 1);
    if (axes < 1 || axes >= kMaxRank) return std::nullopt;
    product.row_axes = static_cast<int>(axes);
  }
  product.map = uniform_map(product.channels(), op.real("alpha", 1), 0);
  return product;
}

/// An activation as a curve, after a gain and a shift.
struct ScaledActivation {
  Curve curve;
  double gain = 1;
  double shift = 0;
};

std::optional<ScaledActivation> as_activation(const Operation& operation) {
  const OperatorContext op = attributes_of(operation);
  const std::string& type = operation.type;
  const auto between = [](double low, double high) { return Curve{Form::HardTanh, 0, low, high}; };
  if (operation.inputs.size() != 1) return std::nullopt;
  if (type == "relu") return ScaledActivation{between(0, kInfinity)};
  if (type == "relu6") return ScaledActivation{between(0, op.real("threshold", 6))};
  if (type == "leaky_relu") return ScaledActivation{{Form::LeakyRelu, op.real("alpha")}};
  if (type == "gelu")
    return ScaledActivation{{op.flag("approximate", false) ? Form::TanhGelu : Form::Gelu}};
  if (type == "silu" || (type == "swish" && op.real("beta", 1) == 1))
    return ScaledActivation{{Form::Silu}};
  if (type == "hard_sigmoid") {
    return ScaledActivation{between(0, 1), op.real("slope", 0.2), op.real("offset", 0.5)};
  }
  if (type == "hard_swish" && op.real("threshold", 6) == 6 && op.real("scale", 6) == 6 &&
      op.real("offset", 3) == 3) {
    return ScaledActivation{{Form::HardSwish}};
  }
  return std::nullopt;
}

/// A product, and the operators that have been joined to it so far.
class Chain {
 public:
  Chain(Draft& draft, size_t position, Product product, VariableId x, VariableId result)
      : draft_(draft),
        product_(std::move(product)),
        inputs_{x},
        result_(result),
        links_{position} {}

  /// Takes in the rounding that gives its input, if its weights are levels too.
  void join_rounding() {
    const std::optional<Rounded> input = rounded_for(draft_, inputs_[0], links_[0]);
    if (!input || product_.weight.size() / product_.channels() > packed::kMostLevels) return;
    const auto [source, rounding] = *input;
    const std::optional<WeightLevels> weight = as_levels(product_.weight, product_.channel_axis());
    if (!weight) return;
    product_.weight = weight->levels;
    product_.quantizer = rounding.quantizer;
    for (size_t i = 0; i < weight->steps.size(); ++i)
      product_.map.gain[i] *= weight->steps[i] * rounding.step;
    if (draft_.only_reader(inputs_[0]) && draft_.only_reader(source))
      giver_ = draft_.writer(source);
    inputs_[0] = source;
  }

  void grow() try {
    while (const std::optional<size_t> next = draft_.only_reader(result_)) {
      const Operation* operation = draft_.at(*next);
      const auto is_changed = [&](VariableId id) {
        return draft_.is_written_between(id, links_.back(), *next);
      };
      if (operation == nullptr || !std::holds_alternative<Operation::Named>(operation->action) ||
          operation->outputs.size() != 1 || std::ranges::any_of(inputs_, is_changed)) {
        return;
      }
      const std::optional<VariableId> result = result_of(*operation);
      if (!result || !(join_map(*next) || join_bend(*operation) || join_sum(*next))) return;
      result_ = *result;
      links_.push_back(*next);
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Memory) throw;
  }

  /// The call stands where the last link did, since a residual may be computed just before that.
  void commit() {
    const std::optional<Operation> giving =
        giver_ ? giving_levels(draft_, *giver_, *product_.quantizer) : std::nullopt;
    product_.takes_levels = giving.has_value();
    const Operation::Call call = product_.compile();
    if (giving) draft_.replace(*giver_, *giving);
    for (const size_t link : links_) draft_.remove(link);
    draft_.replace(links_.back(), std::string(product_.options.op), call, inputs_, {result_});
  }

 private:
  bool has_residual() const { return inputs_.size() > 1; }

  /// The shape of a result with one element for each channel.
  Shape one_pixel(const Operation& operation) const {
    const int64_t channels = product_.channels();
    if (product_.kind != Kind::Matrix) return {1, channels, 1, 1};
    if (product_.row_axes)
      return Shape::filled(*product_.row_axes, 1).insert(*product_.row_axes, channels);
    const bool counts_axes = operation.inputs.size() > 2 || operation.inputs.contains("Scales") ||
                             attributes_of(operation).integer("axis", -1) != -1;
    const int rank = counts_axes ? std::max(draft_.variable(result_).spec.shape.rank(), 1) : 1;
    return Shape::filled(rank - 1, 1).insert(rank - 1, channels);
  }

  /// What an operator that is linear in the result does to each channel. It is asked by running it,
  /// in float64, so that its rules for axes and attributes are not written here again.
  std::optional<ChannelMap> as_map(size_t position) const {
    static const Names kLinear =
        "affine_channel assign batch_norm dropout elementwise_add elementwise_div elementwise_mul "
        "elementwise_sub fake_channel_wise_dequantize_max_abs fake_dequantize_max_abs scale";
    const Operation* operation = draft_.named(position, kLinear);
    if (operation == nullptr) return std::nullopt;
    const std::string& type = operation->type;
    const bool may_be_second = type.starts_with("elementwise") && type != "elementwise_div";
    if ((!may_be_second && one_of(operation->inputs, "X") != result_) ||
        (type == "batch_norm" && !is_frozen_batch_norm(*operation)) ||
        (type == "dropout" && !attributes_of(*operation).flag("is_test", false))) {
      return std::nullopt;
    }
    const Spec pixel{one_pixel(*operation), DType::Float64};
    std::array<std::vector<double>, 2> at;
    for (const size_t value : {0, 1}) {
      Tensors inputs;
      for (const VariableId id : all_of(operation->inputs)) {
        const Tensor known = id == result_ ? full({pixel.shape}, value) : draft_.constant(id);
        if (!known.defined() || known.dtype() != DType::Float32 ||
            known.size() > product_.channels()) {
          return std::nullopt;
        }
        inputs.push_back(cast(known, pixel.dtype));
      }
      const Tensor result = evaluate(*operation, inputs)[0];
      if (result.shape() != pixel.shape) return std::nullopt;
      at[value] = numbers_of(result);
    }
    std::ranges::transform(at[1], at[0], at[1].begin(), std::minus());
    const bool is_finite = std::ranges::all_of(at[1], [](double x) { return std::isfinite(x); });
    return is_finite ? std::optional(ChannelMap{at[1], at[0]}) : std::nullopt;
  }

  void compose(const ChannelMap& next) {
    ChannelMap& map = product_.map;
    for (size_t i = 0; i < map.gain.size(); ++i) {
      map.gain[i] *= next.gain[i];
      map.shift[i] = map.shift[i] * next.gain[i] + next.shift[i];
    }
  }

  bool join_map(size_t position) {
    packed::Finish& finish = product_.finish;
    const std::optional<ChannelMap> map = finish.adds_last ? std::nullopt : as_map(position);
    if (!map) return false;
    if (!finish.curve && !has_residual()) {
      compose(*map);
    } else {
      const auto varies = [](const std::vector<double>& all) {
        return std::ranges::adjacent_find(all, std::not_equal_to()) != all.end();
      };
      if (varies(map->gain) || varies(map->shift)) return false;
      finish.gain = static_cast<float>(finish.gain * map->gain[0]);
      finish.shift = static_cast<float>(finish.shift * map->gain[0] + map->shift[0]);
    }
    const int rank = one_pixel(*draft_.at(position)).rank();
    if (product_.kind == Kind::Matrix && !product_.row_axes && rank > 1) product_.rank = rank;
    return true;
  }

  bool is_bare() const {
    return !product_.finish.curve && product_.finish.gain == 1 && product_.finish.shift == 0;
  }

  bool join_bend(const Operation& operation) {
    const std::optional<ScaledActivation> scaled = as_activation(operation);
    if (!scaled || !is_bare() || (has_residual() && (scaled->gain != 1 || scaled->shift != 0))) {
      return false;
    }
    compose(uniform_map(product_.channels(), scaled->gain, scaled->shift));
    product_.finish.curve = scaled->curve;
    return true;
  }

  bool join_sum(size_t position) {
    const Operation* sum = draft_.plain_sum(position);
    if (sum == nullptr || has_residual() || product_.kind == Kind::TiledTranspose) return false;
    product_.has_one_rank = attributes_of(*sum).integer("axis", -1) != -1;
    const VariableIds terms = all_of(sum->inputs);
    inputs_.push_back(terms[terms[0] == result_ ? 1 : 0]);
    product_.finish.adds_last = !is_bare();
    return true;
  }

  Draft& draft_;
  Product product_;
  VariableIds inputs_;
  VariableId result_;
  std::vector<size_t> links_;
  /// The position of an operation whose result nothing needs but as this one's levels.
  std::optional<size_t> giver_;
};

void fuse(Draft& draft, size_t position) {
  static const Names kConvolutions = "conv2d conv2d_transpose depthwise_conv2d";
  static const Names kMatrices = "matmul matmul_v2 mul";
  const bool convolves = draft.named(position, kConvolutions) != nullptr;
  const Operation* operation = draft.named(position, convolves ? kConvolutions : kMatrices);
  if (operation == nullptr) return;
  std::optional<Product> product = (convolves ? as_convolution : as_matrix)(draft, *operation);
  const std::optional<VariableId> x = one_of(operation->inputs, convolves ? "Input" : "X");
  const std::optional<VariableId> result = result_of(*operation);
  if (!product || !x || !result) return;
  product->options.op = std::get<Operation::Named>(operation->action)->type;
  Chain chain(draft, position, *std::move(product), *x, *result);
  chain.join_rounding();
  chain.grow();
  chain.commit();
}

}  // namespace

void fuse_products(Draft& draft) { try_each(draft, fuse); }

}  // namespace umiak::inference
