#include "umiak/kernels/cuda/gpu_only.h"

#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/fused/module.h"
#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda {
namespace {

AttentionArrays for_library(AttentionArrays arrays) {
  for (Array* x : {&arrays.query, &arrays.key, &arrays.value, &arrays.bias, &arrays.out}) {
    if (x->has_data()) *x = dense_and_aligned(*x);
  }
  return arrays;
}

bool can_attend(const FusedAttention& how, const AttentionArrays& arrays, bool with_grad) {
  // cuDNN builds a plan for each shape, and decoding has a new one at every step.
  constexpr int64_t kLeastQueries = 16;
  return arrays.query.shape(1) >= kLeastQueries && arrays.query.size() > 0 &&
         arrays.value.size() > 0 && library::can_attend(how, arrays, with_grad);
}

void attend(const FusedAttention& how, const AttentionArrays& arrays) {
  library::attend(how, for_library(arrays));
}

void attend_grad(const FusedAttention& how, const AttentionArrays& arrays, const Array& grad,
                 const AttentionGrads& out) {
  library::attend_grad(how, for_library(arrays), dense_and_aligned(grad), out);
}

}  // namespace

void install(GpuKernels& table) {
  table.can_fuse.function = fused::has_compiler;
  table.fuse.function = fused::fuse;
  table.can_attend.function = can_attend;
  table.attend.function = attend;
  table.attend_grad.function = attend_grad;
  table.max_pool_grad.function = max_pool_grad;
  table.pool_rows.function = pool_rows;
  table.tables.function = tables;
}

}  // namespace umiak::cuda
