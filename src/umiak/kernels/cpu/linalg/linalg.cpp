#include "umiak/kernels/linalg.h"

#include <cmath>
#include <limits>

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

void svd(const Array& x, const Array* u, const Array& s, const Array* vt) {
  if (x.size() == 0) return;
  const int64_t m = x.shape(x.rank() - 2);
  const int64_t n = x.shape().back();
  const int64_t rank = std::min(m, n);
  const Array matrices = copies().copy_of(x, DType::Float64);
  const auto unknown = [](const Array& like) {
    Array wide({like.shape(), DType::Float64}, like.place());
    copies().fill(std::numeric_limits<double>::quiet_NaN(), wide);
    return wide;
  };
  const Array left = unknown(*u);
  const Array values = unknown(s);
  const Array right = unknown(*vt);
  for (int64_t i = 0; i < x.size() / (m * n); ++i) {
    const std::span matrix(matrices.data<double>() + i * m * n, static_cast<size_t>(m * n));
    if (!std::ranges::all_of(matrix, [](double element) { return std::isfinite(element); }))
      continue;
    decompose_singular(m, n, matrix.data(), left.data<double>() + i * m * rank,
                       values.data<double>() + i * rank, right.data<double>() + i * rank * n);
  }
  copies().copy(left, *u);
  copies().copy(values, s);
  copies().copy(right, *vt);
}

}  // namespace

void install(LinalgKernels& table) {
  table.solve.function = solve;
  table.svd.function = svd;
}

}  // namespace umiak::cpu
