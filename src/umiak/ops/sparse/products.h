#pragma once

// Products with sparse matrices. Such a matrix is a pattern and a vector of values, one for each of
// the pattern's entries. Entries at one place add up.

#include <memory>
#include <mutex>

#include "umiak/dispatch/tensor.h"
#include "umiak/kernels/host/csr.h"

namespace umiak {

/// Where a matrix has entries. It never changes, so it keeps what products need of it.
class MatrixPattern {
 public:
  struct Form {
    CsrPattern on_host;
    CsrPattern on_device;
    /// The entry at each place of the form. Undefined if that is their own order.
    Tensor order;
  };

  /// Checks and copies the coordinates, which may come in any order.
  MatrixPattern(const Tensor& rows, const Tensor& columns, const Shape& shape, Place place);

  /// That of `a @ b`, in row-major order.
  MatrixPattern(const MatrixPattern& a, const MatrixPattern& b);

  const Shape& shape() const { return shape_; }
  int64_t count() const { return by_row_.on_host.columns.size(); }

  /// Its CSR form, or its transpose's.
  const Form& form(bool transposed = false) const;

 private:
  Form form_of(const host::SortedEntries& sorted) const;

  Shape shape_;
  Place place_;
  Form by_row_;
  mutable Form by_column_;
  mutable std::once_flag has_transpose_;
};

using SharedPattern = std::shared_ptr<const MatrixPattern>;

/// The patterns of a, b and `a @ b`.
class ProductPattern {
 public:
  ProductPattern(const SharedPattern& a, const SharedPattern& b)
      : parts_{a, b, std::make_shared<MatrixPattern>(*a, *b)} {}

  const SharedPattern& operator[](size_t part) const { return parts_[part]; }

 private:
  std::array<SharedPattern, 3> parts_;
};

/// The sparse matrix, or its transpose, times a dense one (SpMM).
Tensor csr_matmul(const SharedPattern& pattern, const Tensor& values, const Tensor& dense,
                  bool transposed = false);

/// The pattern's entries of `x` times the transpose of `y` (SDDMM).
Tensor sampled_matmul(const SharedPattern& pattern, const Tensor& x, const Tensor& y);

/// The values of the product of two sparse matrices, from theirs (SpGEMM).
Tensor sparse_matmul(const ProductPattern& patterns, const Tensor& a, const Tensor& b);

}  // namespace umiak
