#include "umiak/schema/row.h"

namespace umiak::schema {

Rows list_rows() {
  return {
      {"array_length", "(Tensor x) -> out", {.type = "lod_array_length"}},
      {"array_pop",
       "(Tensor input, int index) -> array_out, out",
       {.renames = {{"array_out", "Rest"}}, .in_place = {{"array_out", "input"}}}},
      {"array_read slice_array_dense",
       "(Tensor array, Tensor i) -> out",
       {.type = "read_from_array"}},
      {"array_to_tensor",
       "(Tensor x, int axis, bool use_stack) -> out, out_index",
       {.type = "tensor_array_to_tensor"}},
      {"array_write_",
       "(Tensor array, Tensor x, Tensor i) -> out",
       {.type = "write_to_array", .renames = {{"array", ""}}, .in_place = {{"out", "array"}}}},
      {"assert",
       "(Tensor cond, Tensor[] data, int64 summarize) -> ",
       {.renames = {{"data", ""}, {"summarize", ""}}}},
      {"assign_array", "(Tensor x) -> out"},
      {"slice_array", "(Tensor input, IntArray starts, IntArray ends) -> out"},
      {"create_array",
       "(DataType dtype) -> out",
       {.type = "assign_array", .renames = {{"dtype", ""}}}},
  };
}

}  // namespace umiak::schema
