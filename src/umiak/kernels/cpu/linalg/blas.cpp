#include "umiak/kernels/cpu/linalg/blas.h"

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <complex>

#include "umiak/core/error.h"
#include "umiak/core/parallel.h"
#include "umiak/core/thread_limit.h"
#include "umiak/kernels/cpu/linalg/onednn.h"
#include "umiak/kernels/cpu/linalg/openblas.h"

namespace umiak::cpu {
namespace {

char layout(const BlasMatrix& matrix) { return matrix.transposed ? 'T' : 'N'; }

/// Positions [begin, end) of an axis.
struct Part {
  int64_t begin, end;
};

/// One of `count` nearly equal parts, cut between cache lines. It may be empty.
Part part_of(int64_t size, int64_t index, int64_t count) {
  constexpr int64_t kLine = 16;
  const auto cut = [&](int64_t i) {
    return std::min((size * i / count + kLine - 1) / kLine * kLine, size);
  };
  return {cut(index), cut(index + 1)};
}

void multiply_piece(const Gemm& product, Part rows, Part columns) {
  if (rows.begin == rows.end || columns.begin == columns.end) return;
  const auto& [dtype, m, n, k, a, b, out, accumulate] = product;
  const ThreadLimit alone(1);
  const OneDnnTeam team;
  const dnnl_status_t status = dnnl_sgemm(
      layout(a), layout(b), rows.end - rows.begin, columns.end - columns.begin, k, 1,
      reinterpret_cast<const float*>(a.data) + rows.begin * (a.transposed ? 1 : a.leading),
      a.leading,
      reinterpret_cast<const float*>(b.data) + columns.begin * (b.transposed ? b.leading : 1),
      b.leading, accumulate ? 1 : 0, reinterpret_cast<float*>(out) + rows.begin * n + columns.begin,
      n);
  if (status != dnnl_success) {
    Check{"matmul"}.fail(status == dnnl_out_of_memory ? ErrorKind::Memory : ErrorKind::Runtime,
                         "oneDNN failed with status ", static_cast<int>(status));
  }
}

/// umiak's threads take a piece of the output each, as OpenMP's would wait for one that has lost
/// its core. The squarest pieces read the least.
void onednn_gemm(const Gemm& product) {
  // Multiplications for which a thread is worth starting.
  constexpr int64_t kGrain = 1 << 20;
  const int64_t pieces =
      std::clamp<int64_t>(product.m * product.n * product.k / kGrain, 1, thread_count());
  const auto edges = [&](int64_t across) {
    return product.m * across / pieces + product.n / across;
  };
  int64_t across = 1;
  for (int64_t count = 2; count <= pieces; ++count) {
    if (pieces % count == 0 && edges(count) < edges(across)) across = count;
  }
  parallel_for(pieces, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      multiply_piece(product, part_of(product.m, i / across, pieces / across),
                     part_of(product.n, i % across, across));
    }
  });
}

/// Fortran sees each row-major matrix transposed, so it multiplies them in the other order.
template <class T>
void fortran_gemm(const Gemm& product) {
  const T one = 1;
  const T kept = product.accumulate ? 1 : 0;
  const auto narrow = Routine::narrow;
  Routine(product.dtype, "gemm")(layout(product.b), layout(product.a), narrow(product.n),
                                 narrow(product.m), narrow(product.k), &one, product.b.data,
                                 narrow(product.b.leading), product.a.data,
                                 narrow(product.a.leading), &kept, product.out, narrow(product.n));
}

}  // namespace

void gemm(const Gemm& product) {
  if (product.dtype == DType::Float32) return onednn_gemm(product);
  if (product.dtype == DType::Float64) return fortran_gemm<double>(product);
  if (product.dtype == DType::Complex64) return fortran_gemm<std::complex<float>>(product);
  fortran_gemm<std::complex<double>>(product);
}

}  // namespace umiak::cpu
