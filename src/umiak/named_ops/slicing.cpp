// Operators that read or write a regular part of a tensor.

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/shape/diagonal.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

/// The stop that NumPy would be given. Paddle writes the index -1 as the slice from -1 to 0. With
/// `open_stop`, a backward slice reaches position 0 if it stops at -1, and at no other number.
Bound stop_of(Op op, const Slice& slice, int64_t size, bool is_index) {
  const int64_t stop = std::get<int64_t>(slice.stop);
  const auto* step = std::get_if<int64_t>(&slice.step);
  if (step != nullptr && *step < 0 && op.flag("open_stop", false)) {
    return stop == -1 ? Bound() : size == kUnknown ? stop : std::max(stop, -size);
  }
  return is_index && std::get<int64_t>(slice.start) == -1 && stop == 0 ? Bound() : stop;
}

Tensor slice(Op op) {
  const Tensor x = op.dense("Input");
  const Dims axes = distinct_axes(op.check, Dims(op.integers("axes")), x.rank());
  bool is_computed = false;
  const auto bounds = [&](const Sizes& sizes) {
    is_computed = is_computed || sizes.is_computed(op);
    const std::vector<int64_t> numbers = sizes.of(op);
    return std::vector<Bound>(numbers.begin(), numbers.end());
  };
  const std::vector<Bound> starts = bounds({"starts", "StartsTensor", "StartsTensorList"});
  std::vector<Bound> ends = bounds({"ends", "EndsTensor", "EndsTensorList"});
  std::vector<Bound> steps = bounds({"strides", "StridesTensor", "StridesTensorList"});
  if (steps.empty()) steps.resize(starts.size());
  const Dims dropped = distinct_axes(op.check, Dims(op.integers("decrease_axis", {})), x.rank());
  const auto count = static_cast<size_t>(axes.rank());
  const bool is_guess = op.is_rehearsal() && is_computed;
  for (size_t i = 0; !is_guess && i < std::min({count, starts.size(), ends.size(), steps.size()});
       ++i) {
    const auto axis = static_cast<int>(axes[static_cast<int>(i)]);
    ends[i] = stop_of(op, {starts[i], ends[i], steps[i]}, x.shape(axis), dropped.contains(axis));
  }
  Shape shape = x.shape();
  const std::vector<int64_t> flags = op.integers("infer_flags", {});
  const size_t described = std::min({flags.size(), starts.size(), ends.size(), steps.size()});
  for (size_t i = 0; is_guess && std::cmp_less(i, axes.rank()); ++i) {
    const auto axis = static_cast<int>(axes[static_cast<int>(i)]);
    const bool is_known = i < described && flags[i] == 1;
    shape[axis] =
        is_known
            ? strided_slice(x, {axis}, {&starts[i], 1}, {&ends[i], 1}, {&steps[i], 1}).shape(axis)
            : kUnknown;
  }
  const Tensor part =
      is_guess ? stand_in({shape, x.dtype()}) : strided_slice(x, axes, starts, ends, steps);
  for (int axis = 0; axis < part.rank(); ++axis) {
    op.check.index(!dropped.contains(axis) || agree(part.shape(axis), 1),
                   "the index is out of range for axis ", axis, " of shape ", x.shape());
  }
  const Tensor out = distinct(one_or_more(op, dropped.empty() ? part : squeeze(part, dropped)));
  out.set_lod(axes.contains(0) ? nullptr : x.lod());
  return out;
}

Tensor crop(Op op) {
  const Tensor x = op.dense("X");
  const Shape shape = op.has_input("Y") ? op.dense("Y").shape()
                                        : Shape(Sizes{"shape", "Shape", "ShapeTensor"}.of(op));
  std::vector<int64_t> offsets = Sizes{"offsets", "Offsets", "OffsetsTensor"}.of(op);
  if (offsets.empty()) offsets.resize(static_cast<size_t>(x.rank()));
  op.check.value(shape.rank() == x.rank() && std::ssize(offsets) == x.rank(),
                 "needs a size and an offset for each axis of ", x.shape());
  if (op.is_rehearsal()) return stand_in({shape, x.dtype()});
  Tensor part = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t start = offsets.data()[axis];
    const int64_t size = shape[axis] == -1 ? x.shape(axis) - start : shape[axis];
    op.check.index(start >= 0 && size >= 0 && size <= x.shape(axis) - start, "a part of shape ",
                   shape, " from ", Dims(offsets), " does not lie in ", x.shape());
    part = narrow(part, axis, start, size);
  }
  return part;
}

/// `x[index] = value` on a copy. A new axis is named by the axis of `x` before which it lies.
Tensor set_value(Op op) {
  const Tensor x = op.dense("Input");
  const Dims axes = distinct_axes(op.check, Dims(op.integers("axes", {})), x.rank());
  const Dims starts(Sizes{"starts", {}, "StartsTensorList"}.of(op));
  const Dims stops(Sizes{"ends", {}, "EndsTensorList"}.of(op));
  Dims steps(Sizes{"steps", {}, "StepsTensorList"}.of(op));
  if (steps.empty()) steps = Dims::filled(axes.rank(), 1);
  op.check.value(
      starts.rank() == axes.rank() && stops.rank() == axes.rank() && steps.rank() == axes.rank(),
      "needs one start, end and step for each of ", axes.rank(), " axes");
  const Dims dropped = distinct_axes(op.check, Dims(op.integers("decrease_axes", {})), x.rank());
  Index index(static_cast<size_t>(x.rank()), Slice{});
  for (int i = 0; i < axes.rank(); ++i) {
    Slice part{starts[i], stops[i], steps[i]};
    if (steps[i] < 0 && stops[i] == -1 && op.flag("open_stop", false)) part.stop = std::monostate();
    index.data()[axes[i]] = dropped.contains(axes[i]) ? IndexItem(starts[i]) : part;
  }
  int64_t added = 0;
  for (const int64_t axis : Dims(op.integers("none_axes", {}))) {
    index.insert(index.begin() + std::clamp<int64_t>(axis, 0, x.rank()) + added++, NewAxis{});
  }
  return with_item(
      x, index,
      op.has_input("ValueTensor")
          ? op.dense("ValueTensor")
          : tensor_of(op, {Shape(op.integers("shape", {})), x.dtype()}, listed_values(op)));
}

template <Tensor (*Read)(const Tensor&, int64_t, int64_t, int64_t)>
Tensor of_diagonals(Op op) {
  return Read(op.dense("Input"), op.integer("offset", 0), op.integer("axis1", 0),
              op.integer("axis2", 1));
}

}  // namespace

void register_slicing() {
  constexpr LodRule kNone = LodRule::None;
  register_operator({"slice", "Input StartsTensor EndsTensor StartsTensorList EndsTensorList",
                     "Out", "axes starts ends infer_flags decrease_axis allows_rank_0", slice,
                     LodRule::Own});
  register_operator({"strided_slice",
                     "Input StartsTensor EndsTensor StridesTensor StartsTensorList EndsTensorList "
                     "StridesTensorList",
                     "Out",
                     "axes starts ends strides infer_flags decrease_axis open_stop allows_rank_0",
                     slice, LodRule::Own});
  register_operator({"crop", "X Y Offsets", "Out", "offsets shape", crop, kNone});
  register_operator({"crop_tensor", "X Shape ShapeTensor Offsets OffsetsTensor", "Out",
                     "offsets shape", crop, kNone});
  register_operator({"set_value",
                     "Input ValueTensor StartsTensorList EndsTensorList StepsTensorList", "Out",
                     "open_stop dtype axes starts ends steps decrease_axes none_axes shape values "
                     "bool_values fp16_values fp32_values fp64_values int32_values int64_values",
                     set_value});
  register_operator(
      {"diagonal", "Input", "Out", "offset axis1 axis2", of_diagonals<diagonal>, kNone});
  register_operator({"trace", "Input", "Out", "offset axis1 axis2 allows_rank_0",
                     [](Op op) { return one_or_more(op, of_diagonals<trace>(op)); }, kNone});
}

}  // namespace umiak::operators
