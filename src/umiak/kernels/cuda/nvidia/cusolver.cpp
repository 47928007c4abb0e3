#include <cusolverDn.h>

#include <mutex>

#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"
#include "umiak/kernels/cuda/nvidia/cublas.h"
#include "umiak/kernels/cuda/nvidia/status.h"

namespace umiak::cuda::library {
namespace {

constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

void succeed(cusolverStatus_t status) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  Check{"cuSOLVER"}.fail(
      status == CUSOLVER_STATUS_ALLOC_FAILED ? ErrorKind::Memory : ErrorKind::Runtime,
      "failed with status ", static_cast<int>(status));
}

/// An address that is a pointer to whatever a routine takes there.
struct Address {
  template <class T>
  operator T*() const {
    return reinterpret_cast<T*>(bytes);
  }
  std::byte* bytes;
};

/// Calls the real or the complex form of a routine, as `a` is.
template <class Real, class Complex>
auto either(const Array& a, Real real, Complex complex) {
  return [=, dtype = a.dtype()](auto... arguments) {
    succeed(is_complex(dtype) ? complex(arguments...) : real(arguments...));
  };
}

/// The use of the one handle, for the matrices of a batch.
class Turn : public MatrixBatch {
 public:
  explicit Turn(const Array& a) : MatrixBatch(a), dtype_(a.dtype()) {
    Check{"linalg"}.value(int64_t{m} * n <= INT32_MAX,
                          "a matrix on a GPU has at most 2^31 - 1 elements");
  }

  Address at(const Array& x, int64_t i = 0) const { return {pointer(x) + offset(x, i)}; }

  /// For the `room` that a query has set. It lasts as long as the turn.
  Address work() {
    if (!work_.has_data()) work_ = fresh({int64_t{room} + 1}, dtype_);
    return at(work_);
  }

  /// For a status that tells only of wrong arguments.
  Address unread() const { return at(status_); }

 private:
  struct Shared {
    Shared() {
      succeed(cusolverDnCreate(&handle));
      succeed(cusolverDnCreateGesvdjInfo(&sweeps));
    }

    cusolverDnHandle_t handle = nullptr;
    gesvdjInfo_t sweeps = nullptr;
    std::mutex mutex;
  };

  static Shared& shared() {
    driver::select();
    static auto* const shared = new Shared;
    return *shared;
  }

  std::scoped_lock<std::mutex> lock_{shared().mutex};
  DType dtype_;
  Array work_;
  Array status_ = fresh({1}, DType::Int32);

 public:
  cusolverDnHandle_t handle = shared().handle;
  gesvdjInfo_t sweeps = shared().sweeps;
  int room = 0;
};

cusolverEigMode_t job_for(bool vectors) {
  return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

class Cusolver final : public Lapack {
  void getrf(const Array& a, const Array& pivots, const Array& infos) const override {
    Turn s(a);
    either(a, cusolverDnDgetrf_bufferSize, cusolverDnZgetrf_bufferSize)(s.handle, s.m, s.n, s.at(a),
                                                                        s.m, &s.room);
    const auto routine = either(a, cusolverDnDgetrf, cusolverDnZgetrf);
    for (int64_t i = 0; i < s.count; ++i)
      routine(s.handle, s.m, s.n, s.at(a, i), s.m, s.work(), s.at(pivots, i), s.at(infos, i));
  }

  void getrs(const Array& factors, const Array& pivots, const Array& b) const override {
    const Turn s(b);
    const auto routine = either(b, cusolverDnDgetrs, cusolverDnZgetrs);
    for (int64_t i = 0; i < s.count; ++i) {
      routine(s.handle, CUBLAS_OP_N, s.m, s.n, s.at(factors, i), s.m, s.at(pivots, i), s.at(b, i),
              s.m, s.unread());
    }
  }

  void trsm(const Array& a, const Array& b, bool upper, bool unit_diagonal) const override {
    solve_triangles(a, b, upper, unit_diagonal);
  }

  void geqrf(const Array& a, const Array& scales) const override {
    Turn s(a);
    either(a, cusolverDnDgeqrf_bufferSize, cusolverDnZgeqrf_bufferSize)(s.handle, s.m, s.n, s.at(a),
                                                                        s.m, &s.room);
    const auto routine = either(a, cusolverDnDgeqrf, cusolverDnZgeqrf);
    for (int64_t i = 0; i < s.count; ++i)
      routine(s.handle, s.m, s.n, s.at(a, i), s.m, s.at(scales, i), s.work(), s.room, s.unread());
  }

  void orgqr(const Array& a, const Array& scales) const override {
    Turn s(a);
    const auto k = static_cast<int>(scales.shape().back());
    either(a, cusolverDnDorgqr_bufferSize, cusolverDnZungqr_bufferSize)(
        s.handle, s.m, s.n, k, s.at(a), s.m, s.at(scales), &s.room);
    const auto routine = either(a, cusolverDnDorgqr, cusolverDnZungqr);
    for (int64_t i = 0; i < s.count; ++i) {
      routine(s.handle, s.m, s.n, k, s.at(a, i), s.m, s.at(scales, i), s.work(), s.room,
              s.unread());
    }
  }

  void potrf(const Array& a, const Array& infos) const override {
    Turn s(a);
    either(a, cusolverDnDpotrf_bufferSize, cusolverDnZpotrf_bufferSize)(s.handle, kLower, s.n,
                                                                        s.at(a), s.n, &s.room);
    const auto routine = either(a, cusolverDnDpotrf, cusolverDnZpotrf);
    for (int64_t i = 0; i < s.count; ++i)
      routine(s.handle, kLower, s.n, s.at(a, i), s.n, s.work(), s.room, s.at(infos, i));
  }

  // Jacobi's method is the one that takes wide matrices too. It gives v and not vh, and needs room
  // for the vectors even if they are not wanted.
  void gesvd(const Array& a, const Array* u, const Array& values, const Array* vh,
             const Array& infos) const override {
    Turn s(a);
    const int64_t rank = values.shape().back();
    const int last = a.rank() - 1;
    const int64_t columns = u == nullptr ? rank : vh->shape(last - 1);
    const int thin = u == nullptr || u->shape().back() == columns ? 1 : 0;
    const Array left = u == nullptr ? fresh(a.shape().replace(last, rank), a.dtype()) : *u;
    const Array right = fresh(a.shape().replace(last - 1, columns), a.dtype());
    const cusolverEigMode_t job = job_for(u != nullptr);
    either(a, cusolverDnDgesvdj_bufferSize, cusolverDnZgesvdj_bufferSize)(
        s.handle, job, thin, s.m, s.n, s.at(a), s.m, s.at(values), s.at(left), s.m, s.at(right),
        s.n, &s.room, s.sweeps);
    const auto routine = either(a, cusolverDnDgesvdj, cusolverDnZgesvdj);
    for (int64_t i = 0; i < s.count; ++i) {
      routine(s.handle, job, thin, s.m, s.n, s.at(a, i), s.m, s.at(values, i), s.at(left, i), s.m,
              s.at(right, i), s.n, s.work(), s.room, s.at(infos, i), s.sweeps);
    }
    if (u == nullptr) return;
    if (!is_complex(a.dtype())) return kernels().copy(right, *vh);
    kernels().unary(UnaryOp::Conj, a.dtype(), right.transposed(), vh->transposed());
  }

  void syevd(const Array& a, const Array& values, bool vectors, const Array& infos) const override {
    Turn s(a);
    either(a, cusolverDnDsyevd_bufferSize, cusolverDnZheevd_bufferSize)(
        s.handle, job_for(vectors), kLower, s.n, s.at(a), s.n, s.at(values), &s.room);
    const auto routine = either(a, cusolverDnDsyevd, cusolverDnZheevd);
    for (int64_t i = 0; i < s.count; ++i) {
      routine(s.handle, job_for(vectors), kLower, s.n, s.at(a, i), s.n, s.at(values, i), s.work(),
              s.room, s.at(infos, i));
    }
  }

  const Backend& backend() const override { return kernels(); }

  int64_t first_failure(const Array& infos) const override {
    return first_nonzero(download<int>(infos));
  }
};

}  // namespace

const Lapack& lapack() {
  static const Cusolver kLibrary;
  return kLibrary;
}

}  // namespace umiak::cuda::library
