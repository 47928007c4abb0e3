#include <cusolverDn.h>

#include <algorithm>
#include <mutex>

#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"
#include "umiak/kernels/cuda/nvidia/status.h"

namespace umiak::cuda::library {
namespace {

void succeed(cusolverStatus_t status) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  Check{"cuSOLVER"}.fail(
      status == CUSOLVER_STATUS_ALLOC_FAILED ? ErrorKind::Memory : ErrorKind::Runtime,
      "failed with status ", static_cast<int>(status));
}

struct Cusolver {
  static Cusolver& instance() {
    driver::select();
    static auto* const cusolver = new Cusolver;
    return *cusolver;
  }

  Cusolver() {
    succeed(cusolverDnCreate(&handle));
    succeed(cusolverDnCreateParams(&options));
    succeed(cusolverDnCreateGesvdjInfo(&sweeps));
  }

  cusolverDnHandle_t handle = nullptr;
  cusolverDnParams_t options = nullptr;
  gesvdjInfo_t sweeps = nullptr;
  std::mutex mutex;
};

/// The position of the first status that is not zero, or -1.
int64_t first_failure(const Array& statuses) {
  const std::vector<int> all = download<int>(statuses);
  const auto found = std::ranges::find_if(all, [](int status) { return status != 0; });
  return found == all.end() ? -1 : found - all.begin();
}

}  // namespace

int64_t solve(const Array& matrices, const Array& sides) {
  auto& [handle, options, sweeps, mutex] = Cusolver::instance();
  const std::scoped_lock lock(mutex);
  const int64_t batch = matrices.shape(0);
  const int64_t n = matrices.shape(1);
  const cudaDataType type = data_type(matrices.dtype());
  size_t device_bytes = 0;
  size_t host_bytes = 0;
  succeed(cusolverDnXgetrf_bufferSize(handle, options, n, n, type, pointer(matrices), n, type,
                                      &device_bytes, &host_bytes));
  const Array workspace = room_for<std::byte>(static_cast<int64_t>(device_bytes) + 1);
  std::vector<std::byte> host_workspace(host_bytes + 1);
  const Array pivots = fresh({n}, DType::Int64);
  const Array statuses = kernels().zeros({{batch + 1}, DType::Int32}, here());
  for (int64_t i = 0; i < batch; ++i) {
    void* matrix = pointer(matrices.select(0, i));
    succeed(cusolverDnXgetrf(handle, options, n, n, type, matrix, n, pointer<int64_t>(pivots), type,
                             pointer(workspace), device_bytes, host_workspace.data(), host_bytes,
                             pointer<int>(statuses) + i));
    succeed(cusolverDnXgetrs(handle, options, CUBLAS_OP_N, n, sides.shape(1), type, matrix, n,
                             pointer<int64_t>(pivots), type, pointer(sides.select(0, i)), n,
                             pointer<int>(statuses) + batch));
  }
  return first_failure(statuses.slice(0, 0, batch));
}

// cuSOLVER is column-major and sees each matrix transposed, so its two factors change sides.
void decompose(const Array& matrices, const Array& left, const Array& values, const Array& right) {
  auto& [handle, options, sweeps, mutex] = Cusolver::instance();
  const std::scoped_lock lock(mutex);
  Check{"svd"}.value(matrices.shape(1) * matrices.shape(2) <= INT32_MAX,
                     "a matrix on a GPU has at most 2^31 - 1 elements");
  const int64_t batch = matrices.shape(0);
  const auto m = static_cast<int>(matrices.shape(1));
  const auto n = static_cast<int>(matrices.shape(2));
  const int rank = std::min(m, n);
  const Array of_columns = fresh({batch, rank, n}, DType::Float64);
  const Array of_rows = fresh({batch, rank, m}, DType::Float64);
  const Array sizes = fresh({batch, rank}, DType::Float64);
  const Array statuses = fresh({batch}, DType::Int32);
  int room = 0;
  succeed(cusolverDnDgesvdj_bufferSize(handle, CUSOLVER_EIG_MODE_VECTOR, 1, n, m,
                                       pointer<double>(matrices), n, pointer<double>(sizes),
                                       pointer<double>(of_columns), n, pointer<double>(of_rows), m,
                                       &room, sweeps));
  const Array workspace = fresh({room + 1}, DType::Float64);
  for (int64_t i = 0; i < batch; ++i) {
    const auto item = [&](const Array& x) { return pointer<double>(x.select(0, i)); };
    succeed(cusolverDnDgesvdj(
        handle, CUSOLVER_EIG_MODE_VECTOR, 1, n, m, item(matrices), n, item(sizes), item(of_columns),
        n, item(of_rows), m, pointer<double>(workspace), room, pointer<int>(statuses) + i, sweeps));
  }
  const int64_t failed = first_failure(statuses);
  Check{"svd"}.value(failed < 0, "matrix ", failed, " of the batch did not converge");
  kernels().copy(of_rows.move_axis(2, 1), left);
  kernels().copy(sizes, values);
  kernels().copy(of_columns, right);
}

}  // namespace umiak::cuda::library
