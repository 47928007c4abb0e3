#include "umiak/ops/indexing/subscript.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/nonzero.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

template <class Visit>
void for_each_tensor(Index& index, const Visit& visit) {
  for (IndexItem& item : index) {
    if (auto* tensor = std::get_if<Tensor>(&item)) visit(*tensor);
    if (auto* slice = std::get_if<Slice>(&item)) {
      for (Bound* bound : {&slice->start, &slice->stop, &slice->step}) {
        if (auto* tensor = std::get_if<Tensor>(bound)) visit(*tensor);
      }
    }
  }
}

/// How many of the indexed tensor's axes an item takes.
int axes_taken(const IndexItem& item) {
  if (const auto* tensor = std::get_if<Tensor>(&item)) {
    return tensor->dtype() == DType::Bool ? tensor->rank() : 1;
  }
  return std::holds_alternative<int64_t>(item) || std::holds_alternative<Slice>(item) ? 1 : 0;
}

/// A tensor that stands for one integer. Nothing if it is a symbol.
std::optional<int64_t> integer_in(const Check& check, const Tensor& tensor) {
  check.value(is_integer(tensor.dtype()) && agree(tensor.size(), 1),
              "a slice bound must be one integer, got ", tensor.dtype(), tensor.shape());
  if (tensor.is_symbol()) return std::nullopt;
  return tensor.item().integer();
}

std::optional<int64_t> bound_or(const Check& check, const Bound& bound, int64_t fallback) {
  if (const auto* tensor = std::get_if<Tensor>(&bound)) return integer_in(check, *tensor);
  const auto* constant = std::get_if<int64_t>(&bound);
  return constant != nullptr ? *constant : fallback;
}

/// Takes an index's items from left to right.
class Normaliser {
 public:
  Normaliser(const Check& check, const Shape& shape, Cut& cut, Tensors& keys)
      : check_(check), shape_(shape), cut_(cut), keys_(keys) {}

  /// Returns the axes of the view that the keys address.
  Dims run(const Index& index) {
    int taken = 0;
    int ellipses = 0;
    for (const IndexItem& item : index) {
      taken += axes_taken(item);
      ellipses += std::holds_alternative<Ellipsis>(item) ? 1 : 0;
    }
    check_.index(ellipses <= 1, "An index can only have a single ellipsis ('...')");
    check_.index(taken <= shape_.rank(), "the index names ", taken,
                 " axes, too many for a tensor of shape ", shape_);
    untouched_ = shape_.rank() - taken;
    for (const IndexItem& item : index) std::visit([&](const auto& kind) { take(kind); }, item);
    if (ellipses == 0) take(Ellipsis{});
    return keyed_;
  }

 private:
  int axis() const { return cut_.starts.rank(); }

  void emit(int64_t size, int source, int64_t step) {
    cut_.shape.push_back(size);
    cut_.sources.push_back(source);
    cut_.steps.push_back(step);
  }

  void keep(int64_t start, int64_t length, int64_t step) {
    emit(length, axis(), step);
    cut_.starts.push_back(start);
  }

  void keep_whole() { keep(0, shape_[axis()], 1); }

  void take(NewAxis /*item*/) { emit(1, -1, 0); }

  void take(Ellipsis /*item*/) {
    for (int i = 0; i < untouched_; ++i) keep_whole();
  }

  void take(int64_t position) {
    const int64_t size = shape_[axis()];
    check_.index(size == kUnknown || (position >= -size && position < size), "index ", position,
                 " is out of range for axis ", axis(), " of size ", size);
    cut_.starts.push_back(position < 0 ? position + size : position);
  }

  void take(const Slice& slice) {
    constexpr int64_t kFar = std::numeric_limits<int64_t>::max();
    const std::optional<int64_t> given_step = bound_or(check_, slice.step, 1);
    check_.value(given_step != 0, "a slice's step can not be 0");
    const int64_t step = std::max(given_step.value_or(1), -kFar);
    const std::optional<int64_t> start = bound_or(check_, slice.start, step > 0 ? 0 : kFar);
    const std::optional<int64_t> stop = bound_or(check_, slice.stop, step > 0 ? kFar : -kFar);
    const int64_t size = shape_[axis()];
    if (!given_step || !start || !stop || size == kUnknown) return keep(0, kUnknown, 1);

    const int64_t before_first = step > 0 ? 0 : -1;
    const auto clamp = [&](int64_t bound) {
      return std::clamp(bound < 0 ? bound + size : bound, before_first, size + before_first);
    };
    const int64_t reach = step > 0 ? clamp(*stop) - clamp(*start) : clamp(*start) - clamp(*stop);
    const int64_t length = reach > 0 ? (reach - 1) / std::abs(step) + 1 : 0;
    keep(length > 0 ? clamp(*start) : 0, length, length > 1 ? step : 1);
  }

  void take(const Tensor& tensor) {
    if (tensor.dtype() == DType::Bool) return take_mask(tensor);
    check_index_dtype(check_, tensor);
    if (tensor.rank() == 0) {
      const std::optional<int64_t> position = integer_in(check_, tensor);
      return position ? take(*position) : cut_.starts.push_back(0);
    }
    keys_.push_back(tensor);
    keyed_.push_back(cut_.shape.rank());
    keep_whole();
  }

  void take_mask(const Tensor& mask) {
    keys_.push_back(mask);
    if (mask.rank() == 0) {
      keyed_.push_back(cut_.shape.rank());
      return take(NewAxis{});
    }
    const Shape covered = shape_.slice(axis(), axis() + mask.rank());
    check_.index(agree(mask.shape(), covered), "a mask of shape ", mask.shape(),
                 " does not match the sizes ", covered, " from axis ", axis());
    for (int i = 0; i < mask.rank(); ++i) {
      keyed_.push_back(cut_.shape.rank());
      keep_whole();
    }
  }

  const Check& check_;
  const Shape& shape_;
  Cut& cut_;
  Tensors& keys_;
  Dims keyed_;
  int untouched_ = 0;
};

/// With the entries at `axes` first, and the others after them in their order.
Dims move_to_front(const Dims& entries, const Dims& axes) {
  Dims moved;
  for (const int64_t axis : axes) moved.push_back(entries[static_cast<int>(axis)]);
  for (int axis = 0; axis < entries.rank(); ++axis) {
    if (!axes.contains(axis)) moved.push_back(entries[axis]);
  }
  return moved;
}

std::string text_of(const Bound& bound) {
  if (const auto* constant = std::get_if<int64_t>(&bound)) return std::to_string(*constant);
  return std::holds_alternative<Tensor>(bound) ? "?" : "";
}

std::string text_of(const IndexItem& item) {
  if (const auto* position = std::get_if<int64_t>(&item)) return std::to_string(*position);
  if (const auto* slice = std::get_if<Slice>(&item)) {
    const std::string step = text_of(slice->step);
    return text_of(slice->start) + ":" + text_of(slice->stop) + (step.empty() ? "" : ":" + step);
  }
  if (std::holds_alternative<Tensor>(item)) return "?";
  return std::holds_alternative<NewAxis>(item) ? "None" : "...";
}

}  // namespace

Array Cut::of(const Array& x) const {
  Dims strides = steps;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = sources[axis] < 0 ? 1 : steps[axis] * x.stride(static_cast<int>(sources[axis]));
  }
  int64_t offset = 0;
  for (int axis = 0; axis < x.rank() && x.size() > 0; ++axis)
    offset += starts[axis] * x.stride(axis);
  return x.strided(shape, strides, offset);
}

Selection::Selection(const Check& check, const Shape& shape, const Index& index) {
  const Dims keyed = Normaliser(check, shape, cut, keys).run(index);
  if (keyed.empty()) return;
  if (keyed.back() - keyed[0] + 1 == keyed.rank()) {
    axis = static_cast<int>(keyed[0]);
  } else {
    // Keys that stand apart have no one place for their shape, and it goes first.
    for (Dims* entries : {&cut.shape, &cut.sources, &cut.steps}) {
      *entries = move_to_front(*entries, keyed);
    }
  }
  end_axis = axis + keyed.rank();
}

Shape Selection::shape(const Check& check) const {
  Shape common;
  for (const Tensor& key : keys) {
    common =
        broadcast_shapes(check, common, key.dtype() == DType::Bool ? Shape{kUnknown} : key.shape());
  }
  return cut.shape.splice(axis, end_axis, common);
}

Tensors Selection::indices() const {
  Tensors indices;
  for (const Tensor& key : keys) {
    if (key.dtype() != DType::Bool) {
      indices.push_back(key);
    } else if (key.rank() <= 1) {
      indices.push_back(flat_nonzero(flatten(key)));
    } else {
      std::ranges::move(nonzero_tuple(key), std::back_inserter(indices));
    }
  }
  return indices;
}

IndexPattern::IndexPattern(Index index, Tensors& tensors) : index_(std::move(index)) {
  for_each_tensor(index_, [&](Tensor& tensor) { tensors.push_back(std::exchange(tensor, {})); });
}

Index IndexPattern::with(TensorList tensors) const {
  Index index = index_;
  size_t next = 0;
  for_each_tensor(index, [&](Tensor& tensor) { tensor = tensors[next++]; });
  return index;
}

std::string IndexPattern::text() const {
  std::string text;
  for (const IndexItem& item : index_) text += (text.empty() ? "" : ", ") + text_of(item);
  return "[" + text + "]";
}

}  // namespace umiak
