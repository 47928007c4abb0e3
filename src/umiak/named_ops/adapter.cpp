#include "umiak/named_ops/adapter.h"

#include <charconv>

#include "umiak/kernels/backend.h"
#include "umiak/ops/nn/channels.h"
#include "umiak/ops/sequence/ragged.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

/// Whether a rehearsal's ops are kept as the operator's work, so that no number may be made up.
bool is_exporting() {
  return mode().recorder != nullptr && dynamic_cast<Program*>(mode().recorder) == nullptr;
}

}  // namespace

Tensor reshaped(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  return std::ranges::count(shape, kUnknown) > 1 ? stand_in({shape, x.dtype()}) : reshape(x, shape);
}

Tensor some_rows_of(const Tensor& x, size_t lod_level) {
  return stand_in({x.shape().splice(0, std::min(x.rank(), 1), {kUnknown}), x.dtype()}, lod_level);
}

std::vector<int64_t> Sizes::of(Op op) const {
  if (!is_computed(op)) return op.integers(attribute, {});
  const Tensors tensors = op.inputs(op.has_input(vector) ? vector : elements);
  std::vector<int64_t> sizes;
  for (const Tensor& tensor : tensors) {
    op.check.type(is_integer(tensor.dtype()), "needs integers for its ", attribute, ", got ",
                  tensor.dtype());
    const bool fits = op.has_input(vector) ? tensor.rank() <= 1 && tensor.size() != kUnknown
                                           : agree(tensor.size(), 1);
    op.check.value(fits, op.has_input(vector) ? vector : elements,
                   op.has_input(vector) ? " must be a vector" : " must hold single numbers",
                   ", got shape ", tensor.shape());
    op.check.type(!is_exporting(), attribute, " must be a constant, but a program computes it");
    const Positions part = op.is_rehearsal() ? Positions(std::abs(tensor.size()), kUnknown)
                                             : read_integers(op.check, tensor);
    sizes.insert(sizes.end(), part.begin(), part.end());
  }
  // Beside a list of tensors, the attribute repeats those that are constant.
  const bool has_constants = op.is_rehearsal() && !op.has_input(vector) && attribute != elements &&
                             op.integers(attribute, {}).size() == sizes.size();
  return has_constants ? op.integers(attribute) : sizes;
}

double real_in(Op op, std::string_view slot, std::string_view attribute, double fallback,
               double unknown) {
  if (!op.has_input(slot)) return op.real(attribute, fallback);
  return op.is_rehearsal() && !is_exporting() ? unknown : op.number(slot);
}

int64_t integer_in(Op op, std::string_view slot, std::string_view attribute, int64_t fallback) {
  return op.has_input(slot) ? Sizes{slot, {}, slot}.of(op)[0] : op.integer(attribute, fallback);
}

Scalar parse_number(Op op, const std::string& text) {
  const char* end = text.data() + text.size();
  if (int64_t whole = 0; std::from_chars(text.data(), end, whole) == std::from_chars_result{end})
    return whole;
  double real = 0;
  op.check.value(std::from_chars(text.data(), end, real) == std::from_chars_result{end}, "'", text,
                 "' is not a number");
  return real;
}

std::vector<Scalar> listed_values(Op op) {
  std::vector<Scalar> values;
  for (const char* name : {"values", "fp32_values", "fp64_values", "fp16_values", "int32_values",
                           "int64_values", "bool_values"}) {
    if (values.empty() && op.has_attribute(name)) values = op.scalars(name);
  }
  return values;
}

Tensor tensor_of(Op op, const Spec& spec, const std::vector<Scalar>& values) {
  op.check.value(std::ssize(values) == element_count(spec.shape), "got ", values.size(),
                 " values for shape ", spec.shape);
  const Array out(spec, Place{});
  for (int64_t i = 0; i < out.size(); ++i) {
    values.data()[i].store(out.data() + i * out.item_size(), spec.dtype);
  }
  return Tensor(to_place(out, default_place()));
}

size_t choice(Op op, std::string_view attribute, const Names& choices) {
  const std::vector<std::string_view>& names = choices.list();
  const std::string given = op.text(attribute, names[0]);
  const auto found = std::ranges::find(names, given);
  if (found == names.end()) {
    op.check.fail(ErrorKind::Value, attribute, " must be one of ", choices.text(), ", got '", given,
                  "'");
  }
  return static_cast<size_t>(found - names.begin());
}

bool has_channels_last(Op op, std::string_view attribute) {
  const std::string layout = op.text(attribute, "AnyLayout");
  return layout != "AnyLayout" && parse_channels(op.check, layout) == Channels::Last;
}

Tensor one_or_more(const Tensor& x) { return x.rank() == 0 ? reshape(x, {1}) : x; }

Tensor one_or_more(Op op, const Tensor& x) {
  return op.flag("allows_rank_0", false) ? x : one_or_more(x);
}

// Its paddings are one for each axis, or two.
Windows windows_of(Op op, int rank) {
  enum Padding : uint8_t { kExplicit, kSame, kValid };
  const size_t padding = choice(op, "padding_algorithm", "EXPLICIT SAME VALID");
  const Dims amounts(padding == kExplicit ? op.integers("paddings", {0}) : Positions{0});
  Windows windows{
      {{}, Dims(op.integers("strides", {1})), Dims(op.integers("dilations", {1})), amounts},
      amounts,
      padding == kSame,
      op.flag("ceil_mode", false)};
  if (amounts.rank() == 2 * rank) {
    windows.before = windows.after = {};
    for (int i = 0; i < 2 * rank; ++i)
      (i % 2 == 0 ? windows.before : windows.after).push_back(amounts[i]);
  }
  return windows;
}

}  // namespace umiak::operators
