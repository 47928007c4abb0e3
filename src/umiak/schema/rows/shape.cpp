#include "umiak/ops/shape/shape.h"
#include "umiak/ops/shape/diagonal.h"
#include "umiak/ops/shape/strided.h"
#include "umiak/schema/row.h"

namespace umiak::schema {
namespace {

int64_t slices_along_axis(const Arguments& given) {
  const Tensor& x = given.inputs.at("X")[0];
  const int64_t size = x.shape(Check{"unstack"}.axis(integer_in(given, "axis"), x.rank()));
  return size == kUnknown && given.attributes.contains("num") ? integer_in(given, "num") : size;
}

int64_t sections(const Arguments& given) {
  return std::ssize(std::get<std::vector<Scalar>>(given.attributes.at("sections")));
}

}  // namespace

Rows shape_rows() {
  return {
      {"broadcast_tensors",
       "(Tensor[] input) -> out[]",
       {.list_size = [](const Arguments& given) { return count_in(given, "X"); }}},
      {"meshgrid",
       "(Tensor[] inputs) -> out[]",
       {.list_size = [](const Arguments& given) { return count_in(given, "X"); }}},
      {"diag_embed",
       "(Tensor input, int offset, int dim1, int dim2) -> out",
       {.body =
            [](Op op) {
              return diag_embed(op.dense("Input"), op.integer("offset"), op.integer("dim1"),
                                op.integer("dim2"));
            }}},
      {"fill_diagonal",
       "(Tensor x, float value, int offset, bool wrap) -> out",
       {.body =
            [](Op op) {
              return fill_diagonal(op.dense("X"), op.scalar("value"), op.integer("offset"),
                                   op.flag("wrap"));
            }}},
      {"fill_diagonal_tensor",
       "(Tensor x, Tensor y, int64 offset, int dim1, int dim2) -> out",
       {.body =
            [](Op op) {
              return with_diagonal(op.dense("X"), op.dense("Y"), op.integer("offset"),
                                   op.integer("dim1"), op.integer("dim2"));
            }}},
      {"tensor_unfold",
       "(Tensor input, int64 axis, int64 size, int64 step) -> out",
       {.body =
            [](Op op) {
              return sliding_windows(op.dense("Input"), op.integer("axis"), op.integer("size"),
                                     op.integer("step"));
            }}},
      {"flip", "(Tensor x, int[] axis) -> out"},
      {"reverse", "(Tensor x, IntArray axis) -> out"},
      {"unbind", "(Tensor input, int axis) -> out[]", {.list_size = slices_along_axis}},
      {"unstack", "(Tensor x, int axis, int num) -> out[]", {.list_size = slices_along_axis}},
      {"stack", "(Tensor[] x, int axis) -> out"},
      {"concat", "(Tensor[] x, Scalar axis) -> out", {.computed = {{"axis", "AxisTensor"}}}},
      {"expand",
       "(Tensor x, IntArray shape) -> out",
       {.type = "expand_v2", .computed = {{"shape", "Shape", "expand_shapes_tensor"}}}},
      {"expand_as", "(Tensor x, Tensor? y, int64[] target_shape) -> out", {.type = "expand_as_v2"}},
      {"flatten",
       "(Tensor x, int start_axis, int stop_axis) -> out",
       {.type = "flatten_contiguous_range"}},
      {"numel", "(Tensor x) -> size", {.type = "size"}, {Precision::Untouched}},
      {"pad", "(Tensor x, int[] paddings, Scalar pad_value) -> out"},
      {"reshape",
       "(Tensor x, IntArray shape) -> out",
       {.type = "reshape2", .computed = {{"shape", "Shape", "ShapeTensor"}}}},
      {"roll",
       "(Tensor x, IntArray shifts, int64[] axis) -> out",
       {.computed = {{"shifts", "ShiftsTensor"}}}},
      {"shape", "(Tensor input) -> out", {.result_dtype = "dtype"}, {Precision::Untouched}},
      {"shape64",
       "(Tensor input) -> out",
       {.type = "shape", .fixed = {{"dtype", DType::Int64}}, .result_dtype = "dtype"},
       {Precision::Untouched, "shape"}},
      {"split",
       "(Tensor x, IntArray sections, Scalar axis) -> out[]",
       {.computed = {{"sections", "", "SectionsTensorList"}, {"axis", "AxisTensor"}},
        .list_size = sections}},
      {"split_with_num",
       "(Tensor x, int num, Scalar axis) -> out[]",
       {.type = "split",
        .computed = {{"axis", "AxisTensor"}},
        .list_size = [](const Arguments& given) { return integer_in(given, "num"); }}},
      {"squeeze",
       "(Tensor x, IntArray axis) -> out",
       {.type = "squeeze2", .renames = {{"axis", "axes"}}}},
      {"unsqueeze",
       "(Tensor x, IntArray axis) -> out",
       {.type = "unsqueeze2",
        .renames = {{"axis", "axes"}},
        .computed = {{"axis", "AxesTensor", "AxesTensorList"}}}},
      {"tile",
       "(Tensor x, IntArray repeat_times) -> out",
       {.computed = {{"repeat_times", "RepeatTimes", "repeat_times_tensor"}}}},
      {"view_dtype",
       "(Tensor input, DataType dtype) -> out",
       {.body =
            [](Op op) {
              const Tensor x = op.dense("Input");
              return view(x, op.dtype("dtype", x.dtype()));
            }}},
      {"transpose",
       "(Tensor x, int[] perm) -> out",
       {.type = "transpose2", .renames = {{"perm", "axis"}}}},
  };
}

}  // namespace umiak::schema
