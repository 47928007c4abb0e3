// A feature pyramid enlarges images only to add or to join them. That is done in one pass.

#include "umiak/inference/layout.h"
#include "umiak/inference/passes.h"
#include "umiak/kernels/packed.h"

namespace umiak::inference {
namespace {

/// A resizing that repeats each pixel, so many times along both axes.
struct Enlarging {
  Operation operation;
  int64_t factor;
};

std::optional<Enlarging> as_enlarging(const Draft& draft, size_t position) {
  const Operation* operation = draft.named(position, "nearest_interp nearest_interp_v2");
  if (operation == nullptr || operation->inputs.size() != 1 || !one_of(operation->inputs, "X"))
    return std::nullopt;
  const OperatorContext op = attributes_of(*operation);
  if (!op.has_attribute("scale") || op.flag("align_corners", true) ||
      op.text("data_layout", "NCHW") != "NCHW" ||
      op.text("interp_method", "nearest") != "nearest") {
    return std::nullopt;
  }
  const std::vector<double> factors =
      operation->type.ends_with("v2") ? op.reals("scale") : std::vector{op.real("scale")};
  // With any other factor, rounding may move a boundary.
  for (const int64_t factor : {2, 4, 8, 16, 32}) {
    if (!factors.empty() && factors.size() <= 2 && factors.front() == static_cast<double>(factor) &&
        factors.back() == factors.front()) {
      return Enlarging{*operation, factor};
    }
  }
  return std::nullopt;
}

/// A sum or a concatenation of channels, with the enlargings of its inputs.
struct Merging {
  Operation merge;
  std::vector<std::optional<Enlarging>> enlargings;
  /// For each input, whether this is its last use.
  std::vector<bool> dies;

  Tensors operator()(TensorList inputs) const {
    if (const Tensor quick = by_kernel(inputs); quick.defined()) return {quick};
    Tensors parts(inputs.begin(), inputs.end());
    for (size_t i = 0; i < parts.size(); ++i) {
      if (const auto& enlarging = enlargings[i])
        parts[i] = evaluate(enlarging->operation, inputs.subspan(i, 1))[0];
    }
    return evaluate(merge, parts);
  }

  /// Undefined unless the inputs have their channels last, and need no broadcasting.
  Tensor by_kernel(TensorList inputs) const {
    const bool adds = merge.type != "concat";
    std::vector<Array> parts;
    Shape shape;
    int64_t channels = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor& x = inputs[i];
      if (!is_plain_image(x)) return {};
      const int64_t factor = enlargings[i] ? enlargings[i]->factor : 1;
      const Shape own{x.shape(0), x.shape(2) * factor, x.shape(3) * factor, adds ? x.shape(1) : 0};
      if (i > 0 && own != shape) return {};
      shape = own;
      channels += x.shape(1);
      parts.push_back(pixels_of(x.array()));
    }
    if (!adds) {
      const Array out({shape.replace(3, channels)}, Place{});
      packed::concat_enlarged(parts, out);
      return Tensor(image_of(out));
    }
    const size_t large = enlargings[0] ? 1 : 0;
    // The other owner is in `parts`.
    const bool in_place =
        !enlargings[large] && dies[large] && parts[large].storage().use_count() == 2;
    const Array out = in_place ? parts[large] : Array({shape}, Place{});
    packed::add_enlarged(parts[0], parts[1], out);
    return Tensor(image_of(out));
  }
};

void merge(Draft& draft, size_t position) {
  const Operation* operation = draft.named(position, "concat");
  if (operation != nullptr && attributes_of(*operation).integer("axis", 0) != 1) return;
  if (operation == nullptr) operation = draft.plain_sum(position);
  if (operation == nullptr || operation->inputs.contains("AxisTensor") ||
      operation->inputs.contains("axis") || !result_of(*operation)) {
    return;
  }
  Merging call{*operation};
  VariableIds inputs = all_of(operation->inputs);
  std::vector<size_t> joined;
  for (VariableId& id : inputs) {
    const std::optional<size_t> writer = draft.only_reader(id) ? draft.writer(id) : std::nullopt;
    call.dies.push_back(draft.dies_at(id, position));
    std::optional<Enlarging>& enlarging = call.enlargings.emplace_back();
    if (writer) enlarging = as_enlarging(draft, *writer);
    if (!enlarging) continue;
    id = all_of(enlarging->operation.inputs)[0];
    if (draft.is_written_between(id, *writer, position)) return;
    joined.push_back(*writer);
  }
  if (joined.empty()) return;
  for (const size_t writer : joined) draft.remove(writer);
  draft.replace(position, call.merge.type, call, inputs, all_of(call.merge.outputs));
}

}  // namespace

void join_enlargings(Draft& draft) { try_each(draft, merge); }

}  // namespace umiak::inference
