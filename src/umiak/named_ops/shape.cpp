// Operators that rearrange, join, cut and repeat.

#include "umiak/ops/shape/shape.h"

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/sequence/ragged.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/measure.h"
#include "umiak/ops/shape/pad.h"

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
  return stand_in({shape, x.dtype()});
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
  const int axis = op.check.axis(integer_in(op, "AxisTensor", "axis", 0), parts[0].rank());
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
  const int axis = op.check.axis(integer_in(op, "AxisTensor", "axis", 0), x.rank());
  const Sizes sizes{"sections", {}, "SectionsTensorList"};
  const std::vector<int64_t> sections = sizes.of(op);
  if (sections.empty()) return split(x, op.integer("num"), axis);
  if (!op.is_rehearsal() || !sizes.is_computed(op)) return split(x, sections, axis);
  Tensors parts;
  for (const int64_t size : sections)
    parts.push_back(stand_in({x.shape().replace(axis, size), x.dtype()}));
  return parts;
}

Tensor repeat(Op op) {
  const Tensor x = op.dense("X");
  Dims times(Sizes{"expand_times", "ExpandTimes", "expand_times_tensor"}.of(op));
  op.check.value(times.rank() == x.rank(), "got ", times, " repeats for shape ", x.shape());
  if (!op.is_rehearsal() || !times.contains(kUnknown)) return tile(x, times);
  for (int axis = 0; axis < x.rank(); ++axis)
    times[axis] = element_count({times[axis], x.shape(axis)});
  return stand_in({times, x.dtype()});
}

Tensor repeat_to_fill(Op op) {
  const Tensor x = op.dense("X");
  const Shape shape = op.dense("target_tensor").shape();
  op.check.value(shape.rank() == x.rank(), "cannot repeat shape ", x.shape(), " to fill ", shape);
  if (op.is_rehearsal()) return stand_in({shape, x.dtype()});
  Dims times;
  for (int axis = 0; axis < x.rank(); ++axis) {
    op.check.value(x.shape(axis) > 0 && shape[axis] % x.shape(axis) == 0, "cannot repeat shape ",
                   x.shape(), " to fill ", shape);
    times.push_back(shape[axis] / x.shape(axis));
  }
  return tile(x, times);
}

Tensor broadcast_to_model(Op op) {
  const Tensor model = op.has_input("Y") ? op.dense("Y") : op.optional("target_tensor");
  return model.defined() ? expand_as(op.dense("X"), model)
                         : expand(op.dense("X"), Shape(op.integers("target_shape")));
}

Tensor pad_axes(Op op) {
  const Tensor x = op.dense("X");
  const std::vector<int64_t> amounts = op.integers("paddings");
  op.check.value(std::ssize(amounts) == 2 * x.rank(), "needs two paddings for each axis of ",
                 x.shape());
  std::array<Dims, 2> sides;
  for (size_t i = 0; i < amounts.size(); ++i) sides[i % 2].push_back(amounts[i]);
  return pad(x, sides[0], sides[1], PadMode::Constant, op.scalar("pad_value", 0));
}

}  // namespace

void register_shape() {
  constexpr LodRule kNone = LodRule::None;
  register_view("reshape", "reshape2", "X Shape ShapeTensor", "shape", reshape_to);
  register_view("flatten", "flatten2", "X", "axis", to_matrix);
  register_view("squeeze", "squeeze2", "X", "axes allows_rank_0", [](Op op) {
    return one_or_more(op, squeeze(op.dense("X"), Dims(op.integers("axes", {}))));
  });
  register_view("unsqueeze", "unsqueeze2", "X AxesTensor AxesTensorList", "axes", [](Op op) {
    return unsqueeze(op.dense("X"), Dims(Sizes{"axes", "AxesTensor", "AxesTensorList"}.of(op)));
  });
  register_view(
      "transpose", "transpose2", "X", "axis",
      [](Op op) { return transpose(op.dense("X"), Dims(op.integers("axis"))); }, kNone);
  register_operator({"concat", "X AxisTensor", "Out", "axis", join, LodRule::Own});
  register_operator({"split", "X AxisTensor SectionsTensorList", "Out", "sections num axis", cut});
  register_operator({"stack", "X", "Y", "axis",
                     [](Op op) { return stack(op.inputs("X"), op.integer("axis", 0)); }, kNone});
  register_operator({"unstack", "X", "Y", "axis num",
                     [](Op op) {
                       return unstack(op.dense("X"), op.integer("axis", 0),
                                      op.integer("num", 0) > 0 ? std::optional(op.integer("num"))
                                                               : std::nullopt);
                     },
                     kNone});
  register_operator({"expand", "X ExpandTimes expand_times_tensor", "Out", "expand_times", repeat});
  register_operator({"expand_as", "X target_tensor", "Out", "", repeat_to_fill, kNone});
  register_operator({"pad", "X", "Out", "paddings pad_value", pad_axes});
  register_operator({"reverse", "X", "Out", "axis",
                     [](Op op) { return flip(op.dense("X"), Dims(op.integers("axis"))); }, kNone});
  register_operator(
      {"shape", "Input", "Out", "dtype",
       [](Op op) { return cast(shape_of(op.dense("Input")), op.dtype("dtype", DType::Int32)); },
       kNone});
  register_operator({"size", "Input", "Out", "allows_rank_0",
                     [](Op op) { return one_or_more(op, numel(op.dense("Input"))); }, kNone});
  register_operator(
      {"flatten_contiguous_range", "X", "Out XShape", "start_axis stop_axis", [](Op op) {
         return flatten(op.dense("X"), op.integer("start_axis", 1), op.integer("stop_axis", 1));
       }});
  register_operator({"expand_v2", "X Shape expand_shapes_tensor", "Out", "shape", [](Op op) {
                       return expand(op.dense("X"),
                                     Shape(Sizes{"shape", "Shape", "expand_shapes_tensor"}.of(op)));
                     }});
  register_operator(
      {"expand_as_v2", "X Y target_tensor", "Out", "target_shape", broadcast_to_model, kNone});
  register_operator(
      {"tile", "X RepeatTimes repeat_times_tensor", "Out", "repeat_times", [](Op op) {
         return tile(op.dense("X"),
                     Dims(Sizes{"repeat_times", "RepeatTimes", "repeat_times_tensor"}.of(op)));
       }});
  register_operator({"flip", "X", "Out", "axis",
                     [](Op op) { return flip(op.dense("X"), Dims(op.integers("axis"))); }, kNone});
  register_operator({"roll", "X ShiftsTensor", "Out", "shifts axis",
                     [](Op op) {
                       return roll(op.dense("X"), Dims(Sizes{"shifts", "ShiftsTensor"}.of(op)),
                                   Dims(op.integers("axis", {})));
                     },
                     kNone});
  register_operator({"unbind", "X", "Out", "axis",
                     [](Op op) { return unstack(op.dense("X"), op.integer("axis", 0)); }, kNone});
  register_operator(
      {"meshgrid", "X", "Out", "", [](Op op) { return meshgrid(op.inputs("X")); }, kNone});
  register_operator({"broadcast_tensors", "X", "Out", "",
                     [](Op op) { return broadcast_tensors(op.inputs("X")); }, kNone});
  register_operator({"assign", "X", "Out", "", [](Op op) { return clone(op.dense("X")); }});
}

}  // namespace umiak::operators
