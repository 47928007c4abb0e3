#include "umiak/operators/adapter.h"

#include "umiak/ops/channels.h"
#include "umiak/ops/ragged.h"
#include "umiak/ops/shape.h"

namespace umiak::operators {

Tensor reshaped(const Tensor& x, const Shape& shape) {
  if (x.is_symbol()) return stand_in({shape, x.dtype()});
  return x.shape() == shape ? x : reshape(x, shape);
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
    const bool fits = op.has_input(vector) ? tensor.rank() == 1 && tensor.size() != kUnknown
                                           : agree(tensor.size(), 1);
    op.check.value(fits, op.has_input(vector) ? vector : elements,
                   op.has_input(vector) ? " must be a vector" : " must hold single numbers",
                   ", got shape ", tensor.shape());
    const Positions part = op.is_rehearsal() ? Positions(std::abs(tensor.size()), kUnknown)
                                             : read_integers(op.check, tensor);
    sizes.insert(sizes.end(), part.begin(), part.end());
  }
  // Beside a list of tensors, the attribute repeats those that are constant.
  const bool has_constants = op.is_rehearsal() && !op.has_input(vector) &&
                             op.integers(attribute, {}).size() == sizes.size();
  return has_constants ? op.integers(attribute) : sizes;
}

double real_in(Op op, std::string_view slot, std::string_view attribute, double fallback,
               double unknown) {
  if (!op.has_input(slot)) return op.real(attribute, fallback);
  return op.is_rehearsal() ? unknown : op.number(slot);
}

int64_t integer_in(Op op, std::string_view slot, std::string_view attribute, int64_t fallback) {
  return op.has_input(slot) ? Sizes{slot, {}, slot}.of(op)[0] : op.integer(attribute, fallback);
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

}  // namespace umiak::operators
