// Operators that rearrange, join, cut and repeat.

#include "umiak/ops/shape.h"

#include "umiak/operators/adapter.h"
#include "umiak/ops/creation.h"
#include "umiak/ops/elementwise.h"
#include "umiak/ops/index.h"
#include "umiak/ops/pad.h"
#include "umiak/ops/ragged.h"

namespace umiak::operators {
namespace {

Tensor reshape_to(Op op) {
  const Tensor x = op.dense("X");
  const Sizes sizes{"shape", op.has_input("ShapeTensor") ? "" : "Shape", "ShapeTensor"};
  Shape shape(sizes.of(op));
  if (!op.is_rehearsal() || !sizes.is_computed(op)) return reshape_copying_zeros(x, shape);
  if (op.integers("shape", {}).size() == static_cast<size_t>(shape.rank())) {
    shape = Shape(op.integers("shape"));
  }
  for (int axis = 0; axis < std::min(shape.rank(), x.rank()); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.shape(axis);
  }
  return reshaped(x, shape);
}

Tensor to_matrix(Op op) {
  const Tensor x = op.dense("X");
  const int64_t axis = op.integer("axis", 1);
  op.check.value(axis >= 0 && axis <= x.rank(), "axis ", axis, " is not from 0 to ", x.rank());
  const auto cut = static_cast<int>(axis);
  return reshaped(
      x, {element_count(x.shape().slice(0, cut)), element_count(x.shape().slice(cut, x.rank()))});
}

/// Under both of its names. The second has an output from which Paddle's gradient reads a shape.
void register_view(std::string_view type, std::string_view later_type, const Names& inputs,
                   const Names& attributes, OperatorBody::Function body,
                   LodRule lod = LodRule::Inherit) {
  register_operator({type, inputs, "Out", attributes, body, lod});
  register_operator({later_type, inputs, "Out XShape", attributes, body, lod});
}

Tensor join(Op op) {
  const Tensors parts = op.inputs("X");
  const int axis = op.check.axis(op.integer("axis", 0), parts[0].rank());
  const auto is_as_deep = [&](const Tensor& part) {
    return lod_level(part) == lod_level(parts[0]);
  };
  if (axis == 0 && !op.is_rehearsal() && std::ranges::all_of(parts, is_as_deep)) {
    return concat_entries(op.check, parts);
  }
  const Tensor out = concat(parts, axis);
  out.set_lod(axis > 0 || op.is_rehearsal() ? parts[0].lod() : nullptr);
  return out;
}

Tensors cut(Op op) {
  const Tensor x = op.dense("X");
  const int axis = op.check.axis(op.integer("axis", 0), x.rank());
  const Sizes sizes{"sections", {}, "SectionsTensorList"};
  const std::vector<int64_t> sections = sizes.of(op);
  if (sections.empty()) return split(x, op.integer("num"), axis);
  if (!op.is_rehearsal() || !sizes.is_computed(op)) return split(x, sections, axis);
  Tensors parts;
  for (const int64_t size : sections) parts.push_back(reshaped(x, x.shape().replace(axis, size)));
  return parts;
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
  const std::vector<Bound> ends = bounds({"ends", "EndsTensor", "EndsTensorList"});
  std::vector<Bound> steps = bounds({"strides", "StridesTensor", "StridesTensorList"});
  if (steps.empty()) steps.resize(starts.size());
  Shape shape = x.shape();
  const bool is_guess = op.is_rehearsal() && is_computed;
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
  const Tensor part = is_guess ? reshaped(x, shape) : strided_slice(x, axes, starts, ends, steps);
  const Dims dropped(op.integers("decrease_axis", {}));
  shape = {};
  for (int axis = 0; axis < part.rank(); ++axis) {
    if (!dropped.contains(axis)) shape.push_back(part.shape(axis));
    op.check.index(!dropped.contains(axis) || agree(part.shape(axis), 1),
                   "the index is out of range for axis ", axis, " of shape ", x.shape());
  }
  const Tensor out = distinct(one_or_more(reshaped(part, shape)));
  out.set_lod(axes.contains(0) ? nullptr : x.lod());
  return out;
}

Tensor crop(Op op) {
  const Tensor x = op.dense("X");
  const Shape shape = op.has_input("Y") ? op.dense("Y").shape() : Shape(op.integers("shape"));
  std::vector<int64_t> offsets = Sizes{"offsets", "Offsets"}.of(op);
  if (offsets.empty()) offsets.resize(static_cast<size_t>(x.rank()));
  op.check.value(shape.rank() == x.rank() && std::ssize(offsets) == x.rank(),
                 "needs a size and an offset for each axis of ", x.shape());
  if (op.is_rehearsal()) return reshaped(x, shape);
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

Tensor repeat(Op op) {
  const Tensor x = op.dense("X");
  Dims times(Sizes{"expand_times", "ExpandTimes", "expand_times_tensor"}.of(op));
  op.check.value(times.rank() == x.rank(), "got ", times, " repeats for shape ", x.shape());
  if (!op.is_rehearsal()) return tile(x, times);
  for (int axis = 0; axis < x.rank(); ++axis)
    times[axis] = element_count({times[axis], x.shape(axis)});
  return reshaped(x, times);
}

Tensor repeat_to_fill(Op op) {
  const Tensor x = op.dense("X");
  const Shape shape = op.dense("target_tensor").shape();
  op.check.value(shape.rank() == x.rank(), "cannot repeat shape ", x.shape(), " to fill ", shape);
  if (op.is_rehearsal()) return reshaped(x, shape);
  Dims times;
  for (int axis = 0; axis < x.rank(); ++axis) {
    op.check.value(x.shape(axis) > 0 && shape[axis] % x.shape(axis) == 0, "cannot repeat shape ",
                   x.shape(), " to fill ", shape);
    times.push_back(shape[axis] / x.shape(axis));
  }
  return tile(x, times);
}

Tensor pad_axes(Op op) {
  const Tensor x = op.dense("X");
  const std::vector<int64_t> amounts = op.integers("paddings");
  op.check.value(std::ssize(amounts) == 2 * x.rank(), "needs two paddings for each axis of ",
                 x.shape());
  std::array<Dims, 2> sides;
  for (size_t i = 0; i < amounts.size(); ++i) sides[i % 2].push_back(amounts[i]);
  return pad(x, sides[0], sides[1], PadMode::Constant, op.real("pad_value", 0));
}

}  // namespace

void register_shape() {
  constexpr LodRule kNone = LodRule::None;
  register_view("reshape", "reshape2", "X Shape ShapeTensor", "shape", reshape_to);
  register_view("flatten", "flatten2", "X", "axis", to_matrix);
  register_view("squeeze", "squeeze2", "X", "axes", [](Op op) {
    return one_or_more(squeeze(op.dense("X"), Dims(op.integers("axes", {}))));
  });
  register_view("unsqueeze", "unsqueeze2", "X", "axes",
                [](Op op) { return unsqueeze(op.dense("X"), Dims(op.integers("axes"))); });
  register_view(
      "transpose", "transpose2", "X", "axis",
      [](Op op) { return transpose(op.dense("X"), Dims(op.integers("axis"))); }, kNone);
  register_operator({"concat", "X", "Out", "axis", join, LodRule::Own});
  register_operator({"split", "X SectionsTensorList", "Out", "sections num axis", cut});
  register_operator({"stack", "X", "Y", "axis",
                     [](Op op) { return stack(op.inputs("X"), op.integer("axis", 0)); }, kNone});
  register_operator(
      {"unstack", "X", "Y", "axis num",
       [](Op op) { return unstack(op.dense("X"), op.integer("axis", 0), op.integer("num")); },
       kNone});
  register_operator({"slice", "Input StartsTensor EndsTensor StartsTensorList EndsTensorList",
                     "Out", "axes starts ends infer_flags decrease_axis", slice, LodRule::Own});
  register_operator({"strided_slice",
                     "Input StartsTensor EndsTensor StridesTensor StartsTensorList EndsTensorList "
                     "StridesTensorList",
                     "Out", "axes starts ends strides infer_flags decrease_axis", slice,
                     LodRule::Own});
  register_operator({"crop", "X Y Offsets", "Out", "offsets shape", crop, kNone});
  register_operator({"expand", "X ExpandTimes expand_times_tensor", "Out", "expand_times", repeat});
  register_operator({"expand_as", "X target_tensor", "Out", "", repeat_to_fill, kNone});
  register_operator({"pad", "X", "Out", "paddings pad_value", pad_axes});
  register_operator({"reverse", "X", "Out", "axis",
                     [](Op op) { return flip(op.dense("X"), Dims(op.integers("axis"))); }, kNone});
  register_operator({"shape", "Input", "Out", "",
                     [](Op op) { return cast(shape_of(op.dense("Input")), DType::Int32); }, kNone});
  register_operator({"assign", "X", "Out", "", [](Op op) { return clone(op.dense("X")); }});
}

}  // namespace umiak::operators
