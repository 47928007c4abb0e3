#include "umiak/kernels/linalg.h"

#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/linalg/blas.h"

namespace umiak::cpu {
namespace {

void solve(const Array& a, const Array& b, const Array& out) {
  if (out.size() == 0) return;
  const int64_t n = a.shape().back();
  const int64_t k = b.shape().back();
  const DType dtype = is_complex(a.dtype()) ? DType::Complex128 : DType::Float64;
  const Array matrices = copies().copy_of(a.transposed(), dtype);
  const Array sides = copies().copy_of(b.transposed(), dtype);
  for (int64_t i = 0; i < out.size() / (n * k); ++i) {
    const bool solved = solve_system(dtype, n, k, matrices.data() + i * n * n * item_size(dtype),
                                     sides.data() + i * n * k * item_size(dtype));
    Check{"solve"}.value(solved, "matrix ", i, " of the batch is singular");
  }
  copies().copy(sides.transposed(), out);
}

}  // namespace

void install(LinalgKernels& table) { table.solve.function = solve; }

}  // namespace umiak::cpu
