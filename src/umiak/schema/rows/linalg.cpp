#include "umiak/schema/row.h"

namespace umiak::schema {

Rows linalg_rows() {
  return {
      {"bmm dot solve", "(Tensor x, Tensor y) -> out"},
      {"addmm",
       "(Tensor input, Tensor x, Tensor y, float beta, float alpha) -> out",
       {.renames = {{"alpha", "Alpha"}, {"beta", "Beta"}}}},
      {"einsum",
       "(Tensor[] x, str equation) -> out, inner_cache[], xshape[]",
       {.renames = {{"inner_cache", ""}, {"xshape", ""}}},
       {Precision::Low}},
      {"inverse", "(Tensor x) -> out"},
      {"linear_v2",
       "(Tensor input, Tensor weight, Tensor bias, bool transpose_weight) -> out",
       {.renames = {{"weight", "W"}}},
       {Precision::Widest, "linear"}},
      {"matmul",
       "(Tensor x, Tensor y, bool transpose_x, bool transpose_y) -> out",
       {.type = "matmul_v2", .renames = {{"transpose_x", "trans_x"}, {"transpose_y", "trans_y"}}},
       {Precision::Low, "matmul mm linear __matmul__ __rmatmul__"}},
      {"mv", "(Tensor x, Tensor vec) -> out"},
      {"clip_by_norm", "(Tensor x, float max_norm) -> out"},
      {"dist", "(Tensor x, Tensor y, float p) -> out", {}, {Precision::Full}},
      {"p_norm",
       "(Tensor x, float porder, int axis, float epsilon, bool keepdim, bool asvector) -> out",
       {},
       {Precision::Full, "norm vector_norm matrix_norm normalize"}},
      {"frobenius_norm",
       "(Tensor x, IntArray axis, bool keep_dim, bool reduce_all) -> out",
       {.renames = {{"axis", "dim"}}}},
      {"diagonal trace", "(Tensor x, int offset, int axis1, int axis2) -> out"},
  };
}

}  // namespace umiak::schema
