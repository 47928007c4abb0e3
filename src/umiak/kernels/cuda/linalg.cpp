#include <limits>

#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda {
namespace {

/// A copy with one batch axis.
Array batch_of(const Array& x, DType dtype) {
  const Shape matrix = x.shape().slice(x.rank() - 2, x.rank());
  return kernels().reshape(kernels().copy_of(x, dtype),
                           matrix.insert(0, x.size() / element_count(matrix)));
}

void solve(const Array& a, const Array& b, const Array& out) {
  if (out.size() == 0) return;
  const DType dtype = is_complex(a.dtype()) ? DType::Complex128 : DType::Float64;
  const Array sides = batch_of(b.transposed(), dtype);
  const int64_t singular = library::solve(batch_of(a.transposed(), dtype), sides);
  Check{"solve"}.value(singular < 0, "matrix ", singular, " of the batch is singular");
  kernels().copy(sides.transposed(), kernels().reshape(out, sides.transposed().shape()));
}

void svd(const Array& x, const Array* u, const Array& s, const Array* vt) {
  if (x.size() == 0) return;
  const Backend& on = kernels();
  const Array matrices = batch_of(x, DType::Float64);
  const int64_t batch = matrices.shape(0);
  const int64_t rank = s.shape().back();
  const Array left = on.reshape(*u, {batch, matrices.shape(1), rank});
  const Array values = on.reshape(s, {batch, 1, rank});
  const Array right = on.reshape(*vt, {batch, rank, matrices.shape(2)});

  const Array finite = fresh(matrices.shape(), DType::Bool);
  const Array sound = fresh({batch, 1, 1}, DType::Bool);
  on.unary(UnaryOp::IsFinite, DType::Float64, matrices, finite);
  on.reduce(Reduction::Min, finite, {1, 2}, sound);
  on.where(sound, matrices, Scalar(0), matrices);
  library::decompose(matrices, left, values.select(1, 0), right);
  for (const Array& factor : {left, values, right}) {
    on.where(sound, factor, Scalar(std::numeric_limits<double>::quiet_NaN()), factor);
  }
}

}  // namespace

void install(LinalgKernels& table) {
  table.solve.function = solve;
  table.svd.function = svd;
}

}  // namespace umiak::cuda
