#include "umiak/kernels/cpu/linalg/blas.h"

#include <dlfcn.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <complex>
#include <limits>
#include <vector>

#include "umiak/core/error.h"
#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/linalg/onednn.h"

namespace umiak::cpu {
namespace {

/// Loaded on first use, because it starts threads of its own.
class OpenBlas {
  static constexpr const char* kLibrary = "libopenblas.so.0";
  static constexpr Check kCheck{"OpenBLAS"};

  static void* open() {
    void* handle = dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) kCheck.fail(ErrorKind::Runtime, dlerror(), "; install libopenblas0");
    return handle;
  }

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) kCheck.fail(ErrorKind::Runtime, kLibrary, " has no ", name);
    return reinterpret_cast<Function*>(symbol);
  }

  void* handle_ = open();
  void (*set_threads_)(int) = find<void(int)>("openblas_set_num_threads");

 public:
  // Fortran takes everything by address, so one signature serves every dtype. The lengths of its
  // character arguments come last.
  using Int = const int*;
  using GemmRoutine = void(const char*, const char*, Int, Int, Int, const void*, const void*, Int,
                           const void*, Int, const void*, void*, Int, size_t, size_t);
  using SvdRoutine = void(const char*, Int, Int, double*, Int, double*, double*, Int, double*, Int,
                          double*, Int, int*, int*, size_t);
  using SolveRoutine = void(Int, Int, void*, Int, int*, void*, Int, int*);

  GemmRoutine* dgemm = find<GemmRoutine>("dgemm_");
  GemmRoutine* cgemm = find<GemmRoutine>("cgemm_");
  GemmRoutine* zgemm = find<GemmRoutine>("zgemm_");
  SvdRoutine* dgesdd = find<SvdRoutine>("dgesdd_");
  SolveRoutine* dgesv = find<SolveRoutine>("dgesv_");
  SolveRoutine* zgesv = find<SolveRoutine>("zgesv_");

  static const OpenBlas& get() {
    static const OpenBlas library;
    library.set_threads_(thread_count());
    return library;
  }

  static int narrow(int64_t size) {
    kCheck.value(size <= std::numeric_limits<int>::max(), "needs sizes below 2^31, got ", size);
    return static_cast<int>(size);
  }
};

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
void fortran_gemm(OpenBlas::GemmRoutine* routine, const Gemm& product) {
  const T one = 1;
  const T kept = product.accumulate ? 1 : 0;
  const char a_layout = layout(product.a);
  const char b_layout = layout(product.b);
  const int m = OpenBlas::narrow(product.m);
  const int n = OpenBlas::narrow(product.n);
  const int k = OpenBlas::narrow(product.k);
  const int a_leading = OpenBlas::narrow(product.a.leading);
  const int b_leading = OpenBlas::narrow(product.b.leading);
  routine(&b_layout, &a_layout, &n, &m, &k, &one, product.b.data, &b_leading, product.a.data,
          &a_leading, &kept, product.out, &n, 1, 1);
}

}  // namespace

void gemm(const Gemm& product) {
  if (product.dtype == DType::Float32) return onednn_gemm(product);
  const OpenBlas& blas = OpenBlas::get();
  if (product.dtype == DType::Float64) {
    fortran_gemm<double>(blas.dgemm, product);
  } else if (product.dtype == DType::Complex64) {
    fortran_gemm<std::complex<float>>(blas.cgemm, product);
  } else {
    fortran_gemm<std::complex<double>>(blas.zgemm, product);
  }
}

void decompose_singular(int64_t m, int64_t n, double* matrix, double* u, double* s, double* vt) {
  // LAPACK sees the transpose, whose factors are ours transposed and exchanged.
  const OpenBlas& blas = OpenBlas::get();
  const int rows = OpenBlas::narrow(n);
  const int columns = OpenBlas::narrow(m);
  const int rank = std::min(rows, columns);
  std::vector<int> integers(8 * static_cast<size_t>(rank));
  int status = 0;
  const auto run = [&](double* work, int size) {
    blas.dgesdd("S", &rows, &columns, matrix, &rows, s, vt, &rows, u, &rank, work, &size,
                integers.data(), &status, 1);
  };
  double needed = 0;
  run(&needed, -1);
  const int size = OpenBlas::narrow(static_cast<int64_t>(needed));
  std::vector<double> work(static_cast<size_t>(size));
  run(work.data(), size);
  Check{"svd"}.value(status == 0, "the singular values did not converge");
}

bool solve_system(DType dtype, int64_t n, int64_t k, std::byte* matrix, std::byte* sides) {
  const OpenBlas& blas = OpenBlas::get();
  const int order = OpenBlas::narrow(n);
  const int count = OpenBlas::narrow(k);
  std::vector<int> pivots(static_cast<size_t>(order));
  int status = 0;
  (is_complex(dtype) ? blas.zgesv : blas.dgesv)(&order, &count, matrix, &order, pivots.data(),
                                                sides, &order, &status);
  return status == 0;
}

}  // namespace umiak::cpu
