#include "umiak/kernels/cpu/linalg/blas.h"

#include <oneapi/dnnl/dnnl.h>

#include <complex>

#include "umiak/core/error.h"
#include "umiak/kernels/cpu/linalg/onednn.h"
#include "umiak/kernels/cpu/linalg/openblas.h"

namespace umiak::cpu {
namespace {

char layout(const BlasMatrix& matrix) { return matrix.transposed ? 'T' : 'N'; }

void onednn_gemm(const Gemm& product) {
  // Up to this many multiplications take less time than waking a thread.
  constexpr int64_t kAlone = 1 << 21;
  const OneDnnTeam team(product.m * product.n * product.k <= kAlone);
  const dnnl_status_t status =
      dnnl_sgemm(layout(product.a), layout(product.b), product.m, product.n, product.k, 1,
                 reinterpret_cast<const float*>(product.a.data), product.a.leading,
                 reinterpret_cast<const float*>(product.b.data), product.b.leading,
                 product.accumulate ? 1 : 0, reinterpret_cast<float*>(product.out), product.n);
  if (status != dnnl_success) {
    Check{"matmul"}.fail(status == dnnl_out_of_memory ? ErrorKind::Memory : ErrorKind::Runtime,
                         "oneDNN failed with status ", static_cast<int>(status));
  }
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
