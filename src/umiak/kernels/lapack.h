#pragma once

// The kernels of linalg.h for any library with LAPACK's routines. As in NumPy, they compute in
// double precision.

#include "umiak/kernels/backend.h"

namespace umiak {

/// The routines, each for a whole batch. Matrices are float64 or complex128, column-major, adjacent
/// and not empty. The other arrays are contiguous; `pivots` and `infos` are int32.
class Lapack {
 public:
  virtual void getrf(const Array& a, const Array& pivots, const Array& infos) const = 0;
  virtual void getrs(const Array& factors, const Array& pivots, const Array& b) const = 0;
  virtual void trsm(const Array& a, const Array& b, bool upper, bool unit_diagonal) const = 0;
  virtual void geqrf(const Array& a, const Array& scales) const = 0;
  virtual void orgqr(const Array& a, const Array& scales) const = 0;

  // These get finite matrices. A Hermitian one is given by its lower triangle.
  virtual void potrf(const Array& a, const Array& infos) const = 0;
  virtual void gesvd(const Array& a, const Array* u, const Array& s, const Array* vh,
                     const Array& infos) const = 0;
  virtual void syevd(const Array& a, const Array& values, bool vectors,
                     const Array& infos) const = 0;

  /// The kernels of the same device.
  virtual const Backend& backend() const = 0;

  /// The position of the first of `infos` that is not zero, or -1.
  virtual int64_t first_failure(const Array& infos) const = 0;

  // The kernels.
  void solve(const Array& a, const Array& b, const Array& out) const;
  void triangular_solve(const Array& a, const Array& b, bool upper, bool unit_diagonal,
                        const Array& out) const;
  void lu(const Array& a, const Array& factors, const Array& pivots, const Array& infos) const;
  void cholesky(const Array& a, const Array& out) const;
  void qr(const Array& a, const Array& factors, const Array& scales) const;
  void householder_product(const Array& factors, const Array& scales, const Array& out) const;
  void svd(const Array& a, const Array* u, const Array& s, const Array* vh) const;
  void eigh(const Array& a, const Array& values, const Array* vectors) const;

  /// Enters them, for the library that `library` returns.
  template <const Lapack& (*library)()>
  static void install(LinalgKernels& table) {
    bind<library, &Lapack::solve>(table.solve);
    bind<library, &Lapack::triangular_solve>(table.triangular_solve);
    bind<library, &Lapack::lu>(table.lu);
    bind<library, &Lapack::cholesky>(table.cholesky);
    bind<library, &Lapack::qr>(table.qr);
    bind<library, &Lapack::householder_product>(table.householder_product);
    bind<library, &Lapack::svd>(table.svd);
    bind<library, &Lapack::eigh>(table.eigh);
  }

 protected:
  ~Lapack() = default;

  /// `first_failure` of what is on the host.
  static int64_t first_nonzero(std::span<const int> infos);

 private:
  template <auto library, auto method, class... Args>
  static void bind(Kernel<void(Args...)>& kernel) {
    kernel.function = [](Args... args) { (library().*method)(args...); };
  }
};

/// The sizes of a batch of matrices, as the routines take them.
struct MatrixBatch {
  /// Throws if they do not fit.
  explicit MatrixBatch(const Array& matrices);

  /// Where the part of `x` that belongs to matrix i starts, in bytes.
  int64_t offset(const Array& x, int64_t i) const { return x.byte_size() / count * i; }

  int m;
  int n;
  int64_t count;
};

/// Uninitialised matrices in the routines' layout and precision, for those of `x`.
Array column_major_like(const Array& x);

/// A copy of matrices for a routine that may hang or crash on what is not finite. It has the
/// identity in place of each such matrix, whose results then become NaN.
class FiniteMatrices {
 public:
  /// With `lower`, the elements above the diagonal count as zeros.
  FiniteMatrices(const Backend& on, const Array& x, bool lower = false);

  /// Copies a routine's result to `out`, which may have any strides.
  void deliver(const Array& result, const Array& out) const;

  Array matrices;

 private:
  const Backend& on_;
  Array is_finite_;
};

}  // namespace umiak
