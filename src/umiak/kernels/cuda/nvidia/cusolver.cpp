#include <cusolverDn.h>

#include "umiak/kernels/cuda/libraries.h"
#include "umiak/kernels/cuda/nvidia/cublas.h"

namespace umiak::cuda {

template <>
void require(cusolverStatus_t status) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  throw_from("cuSOLVER", "failed with status " + std::to_string(static_cast<int>(status)));
}

namespace library {
namespace {

constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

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
    is_complex(dtype) ? succeed(complex, arguments...) : succeed(real, arguments...);
  };
}

struct Handles {
  Handles() {
    succeed(cusolverDnCreate, &handle);
    succeed(cusolverDnSetStream, handle, current_stream());
    succeed(cusolverDnCreateGesvdjInfo, &svd_sweeps);
    succeed(cusolverDnCreateSyevjInfo, &eigh_sweeps);
  }

  cusolverDnHandle_t handle = nullptr;
  gesvdjInfo_t svd_sweeps = nullptr;
  syevjInfo_t eigh_sweeps = nullptr;
};

/// The use of the handles, for the matrices of a batch.
class Solver : public MatrixBatch {
 public:
  explicit Solver(const Array& a) : MatrixBatch(a), dtype_(a.dtype()) {
    Check{"linalg"}.value(int64_t{m} * n <= INT32_MAX,
                          "a matrix on a GPU has at most 2^31 - 1 elements");
  }

  /// Whether one call should take them all. The routines that can are made for small matrices.
  bool are_many(int largest = 128) const {
    constexpr int64_t kLeast = 4;
    return count >= kLeast && std::max(m, n) <= largest && count * m * n <= INT32_MAX;
  }
  int many() const { return static_cast<int>(count); }

  Address at(const Array& x, int64_t i = 0) const { return {pointer(x) + offset(x, i)}; }

  /// A list of the addresses of all the matrices of `x`. It lasts as long as this does.
  Address each(const Array& x) {
    const Array& list = kept_.emplace_back(fresh({count}, DType::Int64));
    kernels().progression(reinterpret_cast<int64_t>(pointer(x)), offset(x, 1), list);
    return at(list);
  }

  /// For the `room` that a query has set.
  Address work() {
    if (!work_.has_data()) work_ = fresh({int64_t{room} + 1}, dtype_);
    return at(work_);
  }

  /// For a status that tells only of wrong arguments.
  Address unread() const { return at(status_); }

  Turn<Handles> turn;
  cusolverDnHandle_t handle = turn->handle;
  int room = 0;

 private:
  DType dtype_;
  Array work_;
  Array status_ = fresh({1}, DType::Int32);
  std::vector<Array> kept_;
};

/// The largest side that Jacobi's method takes in batches.
constexpr int kJacobiSide = 32;

cusolverEigMode_t job_for(bool vectors) {
  return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

/// Uninitialised column-major matrices, as many as `a` has.
Array matrices_like(const Array& a, int64_t rows, int64_t columns) {
  return fresh(a.shape().splice(a.rank() - 2, a.rank(), {columns, rows}), a.dtype()).transposed();
}

class Cusolver final : public Lapack {
  void getrf(const Array& a, const Array& pivots, const Array& infos) const override {
    Solver s(a);
    if (s.m == s.n && s.are_many()) {
      return either(a, cublasDgetrfBatched, cublasZgetrfBatched)(
          Turn<Cublas>()->handle, s.n, s.each(a), s.n, s.at(pivots), s.at(infos), s.many());
    }
    either(a, cusolverDnDgetrf_bufferSize, cusolverDnZgetrf_bufferSize)(s.handle, s.m, s.n, s.at(a),
                                                                        s.m, &s.room);
    const auto routine = either(a, cusolverDnDgetrf, cusolverDnZgetrf);
    for (int64_t i = 0; i < s.count; ++i)
      routine(s.handle, s.m, s.n, s.at(a, i), s.m, s.work(), s.at(pivots, i), s.at(infos, i));
  }

  void getrs(const Array& factors, const Array& pivots, const Array& b) const override {
    Solver s(b);
    if (s.are_many()) {
      int unread = 0;
      return either(b, cublasDgetrsBatched, cublasZgetrsBatched)(
          Turn<Cublas>()->handle, CUBLAS_OP_N, s.m, s.n, s.each(factors), s.m, s.at(pivots),
          s.each(b), s.m, &unread, s.many());
    }
    const auto routine = either(b, cusolverDnDgetrs, cusolverDnZgetrs);
    for (int64_t i = 0; i < s.count; ++i) {
      routine(s.handle, CUBLAS_OP_N, s.m, s.n, s.at(factors, i), s.m, s.at(pivots, i), s.at(b, i),
              s.m, s.unread());
    }
  }

  void trsm(const Array& a, const Array& b, bool upper, bool unit_diagonal) const override {
    Solver s(b);
    const Turn<Cublas> cublas;
    cuDoubleComplex one{1, 0};
    const auto solve = [&](const auto& routine, Address triangles, Address sides, auto... count) {
      routine(cublas->handle, CUBLAS_SIDE_LEFT, upper ? CUBLAS_FILL_MODE_UPPER : kLower,
              CUBLAS_OP_N, unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, s.m, s.n,
              Address{reinterpret_cast<std::byte*>(&one)}, triangles, s.m, sides, s.m, count...);
    };
    if (s.are_many()) {
      return solve(either(a, cublasDtrsmBatched, cublasZtrsmBatched), s.each(a), s.each(b),
                   s.many());
    }
    for (int64_t i = 0; i < s.count; ++i)
      solve(either(a, cublasDtrsm, cublasZtrsm), s.at(a, i), s.at(b, i));
  }

  void geqrf(const Array& a, const Array& scales) const override {
    Solver s(a);
    if (s.are_many()) {
      int unread = 0;
      return either(a, cublasDgeqrfBatched, cublasZgeqrfBatched)(
          Turn<Cublas>()->handle, s.m, s.n, s.each(a), s.m, s.each(scales), &unread, s.many());
    }
    either(a, cusolverDnDgeqrf_bufferSize, cusolverDnZgeqrf_bufferSize)(s.handle, s.m, s.n, s.at(a),
                                                                        s.m, &s.room);
    const auto routine = either(a, cusolverDnDgeqrf, cusolverDnZgeqrf);
    for (int64_t i = 0; i < s.count; ++i)
      routine(s.handle, s.m, s.n, s.at(a, i), s.m, s.at(scales, i), s.work(), s.room, s.unread());
  }

  void orgqr(const Array& a, const Array& scales) const override {
    Solver s(a);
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
    Solver s(a);
    if (s.are_many()) {
      return either(a, cusolverDnDpotrfBatched, cusolverDnZpotrfBatched)(
          s.handle, kLower, s.n, s.each(a), s.n, s.at(infos), s.many());
    }
    either(a, cusolverDnDpotrf_bufferSize, cusolverDnZpotrf_bufferSize)(s.handle, kLower, s.n,
                                                                        s.at(a), s.n, &s.room);
    const auto routine = either(a, cusolverDnDpotrf, cusolverDnZpotrf);
    for (int64_t i = 0; i < s.count; ++i)
      routine(s.handle, kLower, s.n, s.at(a, i), s.n, s.work(), s.room, s.at(infos, i));
  }

  // Jacobi's method is the one that takes wide matrices too. It gives v and not vh, and needs room
  // for the vectors even if they are not wanted. In batches it gives them all.
  void gesvd(const Array& a, const Array* u, const Array& values, const Array* vh,
             const Array& infos) const override {
    Solver s(a);
    const int last = a.rank() - 1;
    const int64_t rank = values.shape().back();
    const bool are_many = s.are_many(kJacobiSide);
    const bool is_thin = !are_many && (u == nullptr || u->shape(last) == vh->shape(last - 1));
    const Array left = matrices_like(a, s.m, is_thin ? rank : s.m);
    const Array right = matrices_like(a, s.n, is_thin ? rank : s.n);
    const cusolverEigMode_t job = job_for(u != nullptr);
    gesvdjInfo_t sweeps = s.turn->svd_sweeps;
    if (are_many) {
      either(a, cusolverDnDgesvdjBatched_bufferSize, cusolverDnZgesvdjBatched_bufferSize)(
          s.handle, job, s.m, s.n, s.at(a), s.m, s.at(values), s.at(left), s.m, s.at(right), s.n,
          &s.room, sweeps, s.many());
      either(a, cusolverDnDgesvdjBatched, cusolverDnZgesvdjBatched)(
          s.handle, job, s.m, s.n, s.at(a), s.m, s.at(values), s.at(left), s.m, s.at(right), s.n,
          s.work(), s.room, s.at(infos), sweeps, s.many());
    } else {
      const int thin = is_thin ? 1 : 0;
      either(a, cusolverDnDgesvdj_bufferSize, cusolverDnZgesvdj_bufferSize)(
          s.handle, job, thin, s.m, s.n, s.at(a), s.m, s.at(values), s.at(left), s.m, s.at(right),
          s.n, &s.room, sweeps);
      const auto routine = either(a, cusolverDnDgesvdj, cusolverDnZgesvdj);
      for (int64_t i = 0; i < s.count; ++i) {
        routine(s.handle, job, thin, s.m, s.n, s.at(a, i), s.m, s.at(values, i), s.at(left, i), s.m,
                s.at(right, i), s.n, s.work(), s.room, s.at(infos, i), sweeps);
      }
    }
    if (u == nullptr) return;
    kernels().copy(left.slice(last, 0, u->shape(last)), *u);
    const Array rows = right.slice(last, 0, vh->shape(last - 1));
    if (!is_complex(a.dtype())) return kernels().copy(rows, vh->transposed());
    kernels().unary(UnaryOp::Conj, a.dtype(), rows, vh->transposed());
  }

  void syevd(const Array& a, const Array& values, bool vectors, const Array& infos) const override {
    Solver s(a);
    const cusolverEigMode_t job = job_for(vectors);
    if (s.are_many(kJacobiSide)) {
      syevjInfo_t sweeps = s.turn->eigh_sweeps;
      either(a, cusolverDnDsyevjBatched_bufferSize, cusolverDnZheevjBatched_bufferSize)(
          s.handle, job, kLower, s.n, s.at(a), s.n, s.at(values), &s.room, sweeps, s.many());
      return either(a, cusolverDnDsyevjBatched, cusolverDnZheevjBatched)(
          s.handle, job, kLower, s.n, s.at(a), s.n, s.at(values), s.work(), s.room, s.at(infos),
          sweeps, s.many());
    }
    either(a, cusolverDnDsyevd_bufferSize, cusolverDnZheevd_bufferSize)(
        s.handle, job, kLower, s.n, s.at(a), s.n, s.at(values), &s.room);
    const auto routine = either(a, cusolverDnDsyevd, cusolverDnZheevd);
    for (int64_t i = 0; i < s.count; ++i) {
      routine(s.handle, job, kLower, s.n, s.at(a, i), s.n, s.at(values, i), s.work(), s.room,
              s.at(infos, i));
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

}  // namespace library
}  // namespace umiak::cuda
