#include "umiak/inference/layout.h"

#include "umiak/inference/passes.h"
#include "umiak/kernels/packed.h"
#include "umiak/named_ops/image.h"
#include "umiak/ops/elementwise/elementwise.h"

namespace umiak::inference {
namespace {

/// An operator's attributes for inputs that are [batch, height, width, channels], if it has any.
std::optional<NamedAttributes> turned_attributes(const Operation& operation) {
  static const Names kByElement =
      "abs assign brelu clip dropout elu exp gelu hard_sigmoid hard_swish leaky_relu mish relu "
      "relu6 scale sigmoid silu softplus sqrt square swish tanh elementwise_add elementwise_div "
      "elementwise_max elementwise_min elementwise_mul elementwise_sub";
  static const Names kWithFormat = "pool2d prelu";
  static const Names kWithLayout =
      "affine_channel batch_norm bilinear_interp bilinear_interp_v2 nearest_interp "
      "nearest_interp_v2";
  const std::string& type = operation.type;
  const OperatorContext op = attributes_of(operation);
  NamedAttributes attributes = operation.attributes;
  if (kByElement.contains(type)) return attributes;
  if (type == "concat" || type == "split") {
    if (operation.inputs.size() > 1) return std::nullopt;
    attributes["axis"] = Scalar(Dims{0, 3, 1, 2}[op.check.axis(op.integer("axis", 0), 4)]);
    return attributes;
  }
  const char* name = kWithFormat.contains(type) ? "data_format" : "data_layout";
  if ((!kWithFormat.contains(type) && !kWithLayout.contains(type)) ||
      op.text(name, "NCHW") == "NHWC" || op.text("mode", "") == "element" ||
      (type == "batch_norm" && !is_frozen_batch_norm(operation))) {
    return std::nullopt;
  }
  attributes[name] = std::string("NHWC");
  return attributes;
}

/// Whether a write to it would be seen by nobody but its own variable.
bool owns_memory(const Tensor& x) { return x.array().storage().use_count() == 1; }

/// An operator that runs on the pixels of images whose channels are last, and otherwise as it is.
struct Turned {
  Operation plain;
  Operation turned;
  /// For each input, whether it is in slot X or Y, and whether this is its last use.
  std::vector<bool> is_image;
  std::vector<bool> dies;
  /// For a product, that its first input is then added to it.
  bool adds_input = false;

  Tensors operator()(TensorList inputs) const {
    if (const Tensor quick = by_kernel(inputs); quick.defined()) return {quick};
    const Tensors results = by_operator(inputs);
    return adds_input ? Tensors{results[0] + inputs[0]} : results;
  }

  Tensors by_operator(TensorList inputs) const {
    bool gains = false;
    Tensors views(inputs.begin(), inputs.end());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor& x = inputs[i];
      if (!is_image[i] || (x.size() == 1 && x.rank() < 4 && x.is_dense())) continue;
      if (x.rank() != 4 || !x.is_dense() || x.lod()) return evaluate(plain, inputs);
      gains = gains || (has_channels_last(x) && !x.array().is_contiguous());
      views[i] = Tensor(pixels_of(x.array()));
    }
    if (!gains) return evaluate(plain, inputs);
    Tensors results = evaluate(turned, views);
    for (Tensor& result : results) result = Tensor(image_of(result.array()));
    return results;
  }

  /// Undefined unless a kernel of its own serves these inputs.
  Tensor by_kernel(TensorList inputs) const {
    if (!std::ranges::all_of(inputs, is_plain_image)) return {};
    if (plain.type == "pool2d" && inputs.size() == 1) return pool(inputs[0]);
    if (plain.type == "elementwise_mul" && inputs.size() == 2) return gate(inputs[0], inputs[1]);
    if (plain.type != "elementwise_add" || inputs.size() != 2) return {};
    for (const size_t i : {0, 1}) {
      if (!dies[i] || !owns_memory(inputs[i]) || inputs[0].shape() != inputs[1].shape()) continue;
      accumulate(Tensor(pixels_of(inputs[i].array())), Tensor(pixels_of(inputs[1 - i].array())));
      return inputs[i].detach();
    }
    return {};
  }

  Tensor gate(const Tensor& x, const Tensor& gates) const {
    if (gates.shape() != Shape{x.shape(0), x.shape(1), 1, 1}) return {};
    const bool in_place = dies[0] && owns_memory(x);
    const Array pixels = pixels_of(x.array());
    const Array out = in_place ? pixels : Array(pixels.spec(), Place{});
    packed::gate(pixels, (adds_input ? gates + 1 : gates).array(), out);
    return Tensor(image_of(out));
  }

  Tensor pool(const Tensor& x) const {
    const OperatorContext op = attributes_of(plain);
    const std::string type = op.text("pooling_type", "max");
    const PoolOptions options = operators::pool_options(op, 2);
    if (type == "avg" && options.adaptive == Dims{1, 1}) {
      const Array means({{x.shape(0), x.shape(1), 1, 1}}, Place{});
      packed::average(pixels_of(x.array()), means);
      return Tensor(means);
    }
    if (type != "max") return {};
    const std::vector<Intervals> boxes = pooling_boxes(x, options);
    const Array out({{x.shape(0), std::ssize(boxes[0]), std::ssize(boxes[1]), x.shape(1)}},
                    Place{});
    packed::max_pool(pixels_of(x.array()), boxes[0], boxes[1], out);
    return Tensor(image_of(out));
  }
};

/// For `x * gates`, the position of an `x + that` which is all that reads it.
std::optional<size_t> shortcut_after(const Draft& draft, size_t position) {
  const Operation* product = draft.named(position, "elementwise_mul");
  if (product == nullptr) return std::nullopt;
  const std::optional<VariableId> x = one_of(product->inputs, "X");
  const std::optional<VariableId> gated = result_of(*product);
  if (!x || !gated || draft.only_reader(*gated) != position + 1) return std::nullopt;
  const Operation* sum = draft.plain_sum(position + 1);
  const bool fits =
      sum != nullptr && std::ranges::is_permutation(all_of(sum->inputs), VariableIds{*x, *gated});
  return fits ? std::optional(position + 1) : std::nullopt;
}

void turn(Draft& draft, size_t position) {
  const Operation* operation = draft.at(position);
  if (operation == nullptr || !std::holds_alternative<Operation::Named>(operation->action)) return;
  const std::optional<NamedAttributes> attributes = turned_attributes(*operation);
  if (!attributes || operation->outputs.size() != 1) return;
  const Names& slots = std::get<Operation::Named>(operation->action)->outputs;
  if (!operation->outputs.contains(slots.list()[0])) return;
  const VariableIds inputs = all_of(operation->inputs);
  const auto is_image = [&](VariableId id) { return draft.variable(id).spec.shape.rank() == 4; };
  const auto is_dense = [&](VariableId id) { return draft.variable(id).kind == Cell::Kind::Dense; };
  if (std::ranges::none_of(inputs, is_image) || !std::ranges::all_of(inputs, is_dense)) return;

  const size_t last = shortcut_after(draft, position).value_or(position);
  Turned call{*operation, *operation, {}, {}, last != position};
  call.turned.attributes = *attributes;
  for (const auto& [slot, ids] : operation->inputs) {
    for (const VariableId id : ids) {
      call.is_image.push_back(slot == "X" || slot == "Y");
      call.dies.push_back(draft.dies_at(id, last) && std::ranges::count(inputs, id) == 1);
    }
  }
  draft.replace(last, call.plain.type, call, inputs, all_of(draft.at(last)->outputs));
  if (last != position) draft.remove(position);
}

}  // namespace

void keep_channels_last(Draft& draft) { try_each(draft, turn); }

}  // namespace umiak::inference
