#include "umiak/kernels/cuda/nvidia/cublas.h"

#include <cublas_v2.h>

#include <mutex>

#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"
#include "umiak/kernels/cuda/nvidia/status.h"

namespace umiak::cuda::library {
namespace {

/// What NVIDIA advises for Hopper.
constexpr int64_t kWorkspace = int64_t{32} << 20;

void succeed(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  Check{"cuBLAS"}.fail(
      status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::Memory : ErrorKind::Runtime,
      cublasGetStatusString(status));
}

struct Cublas {
  static Cublas* instance() {
    driver::select();
    static auto* const cublas = new Cublas;
    return cublas;
  }

  Cublas() {
    succeed(cublasCreate(&handle));
    succeed(cublasSetWorkspace(handle, pointer(workspace), kWorkspace));
    succeed(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  }

  Array workspace = room_for<std::byte>(kWorkspace);
  cublasHandle_t handle = nullptr;
  std::mutex mutex;
};

cublasOperation_t operation(const Matrices& x) { return x.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

}  // namespace

// cuBLAS is column-major, so it is asked for the transposes: b' a'.
void multiply(const Matrices& a, const Matrices& b, bool accumulate, const Array& out) {
  Cublas* const cublas = Cublas::instance();
  const DType precise = compute_dtype(out.dtype());
  alignas(16) std::array<std::byte, 16> alpha;
  alignas(16) std::array<std::byte, 16> beta;
  Scalar(1).store(alpha.data(), precise);
  Scalar(accumulate).store(beta.data(), precise);
  const cudaDataType type = data_type(out.dtype());
  const cublasComputeType_t arithmetic =
      real_dtype(precise) == DType::Float64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  const int64_t rows = out.shape(1);
  const int64_t columns = out.shape(2);
  const int64_t depth = a.array.shape(2);

  const std::scoped_lock lock(cublas->mutex);
  if (out.shape(0) == 1) {
    succeed(cublasGemmEx_64(cublas->handle, operation(b), operation(a), columns, rows, depth,
                            alpha.data(), pointer(b.array), type, b.leading, pointer(a.array), type,
                            a.leading, beta.data(), pointer(out), type, columns, arithmetic,
                            CUBLAS_GEMM_DEFAULT));
    return;
  }
  succeed(cublasGemmStridedBatchedEx_64(
      cublas->handle, operation(b), operation(a), columns, rows, depth, alpha.data(),
      pointer(b.array), type, b.leading, b.array.stride(0), pointer(a.array), type, a.leading,
      a.array.stride(0), beta.data(), pointer(out), type, columns, rows * columns, out.shape(0),
      arithmetic, CUBLAS_GEMM_DEFAULT));
}

void solve_triangles(const Array& a, const Array& b, bool upper, bool unit_diagonal) {
  Cublas* const cublas = Cublas::instance();
  const MatrixBatch batch(b);
  const std::scoped_lock lock(cublas->mutex);
  const auto solve = [&]<class T>(auto trsm, const T& one) {
    for (int64_t i = 0; i < batch.count; ++i) {
      const auto at = [&](const Array& x) {
        return reinterpret_cast<T*>(pointer(x) + batch.offset(x, i));
      };
      succeed(trsm(cublas->handle, CUBLAS_SIDE_LEFT,
                   upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                   unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, batch.m, batch.n, &one,
                   at(a), batch.m, at(b), batch.m));
    }
  };
  if (is_complex(a.dtype())) return solve(cublasZtrsm, cuDoubleComplex{1, 0});
  solve(cublasDtrsm, 1.0);
}

}  // namespace umiak::cuda::library
