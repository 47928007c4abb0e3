#include "umiak/kernels/lapack.h"

#include <limits>
#include <utility>

namespace umiak {
namespace {

DType precise(DType dtype) { return is_complex(dtype) ? DType::Complex128 : DType::Float64; }

Array precise_like(const Array& x) { return {{x.shape(), precise(x.dtype())}, x.place()}; }

Array column_major(const Backend& on, const Array& x) {
  return on.copy_of(x.transposed(), precise(x.dtype())).transposed();
}

Array infos_for(const Array& x) {
  return {{x.shape().slice(0, x.rank() - 2), DType::Int32}, x.place()};
}

/// Whether `comparison` holds between each element's row and its column.
Array mask_of(const Backend& on, const Array& x, BinaryOp comparison) {
  const Array rows({{x.shape(x.rank() - 2), 1}, DType::Int64}, x.place());
  const Array columns({{x.shape().back()}, DType::Int64}, x.place());
  const Array mask({{rows.size(), columns.size()}, DType::Bool}, x.place());
  on.progression(0, 1, rows);
  on.progression(0, 1, columns);
  on.binary(comparison, DType::Int64, rows, columns, mask);
  return mask;
}

void set_identity(const Backend& on, const Array& out) {
  if (out.size() > 0) on.copy(mask_of(on, out, BinaryOp::Equal), out);
}

void require_success(const Check& check, int64_t failure, std::string_view fault) {
  check.value(failure < 0, "matrix ", failure, " of the batch ", fault);
}

int narrow(int64_t size) {
  Check{"linalg"}.value(std::in_range<int>(size), "needs sizes below 2^31, got ", size);
  return static_cast<int>(size);
}

}  // namespace

MatrixBatch::MatrixBatch(const Array& matrices)
    : m(narrow(matrices.shape(matrices.rank() - 2))),
      n(narrow(matrices.shape().back())),
      count(matrices.size() / m / n) {}

Array column_major_like(const Array& x) { return precise_like(x.transposed()).transposed(); }

FiniteMatrices::FiniteMatrices(const Backend& on, const Array& x, bool lower)
    : matrices(column_major_like(x)),
      on_(on),
      is_finite_({x.shape().splice(x.rank() - 2, x.rank(), {1, 1}), DType::Bool}, x.place()) {
  Array read = x.transposed();
  if (lower) {
    read = precise_like(read);
    on.where(mask_of(on, read, BinaryOp::LessEqual), x.transposed(), Scalar(0), read);
  }
  const Array finite({read.shape(), DType::Bool}, x.place());
  on.unary(UnaryOp::IsFinite, read.dtype(), read, finite);
  on.reduce(Reduction::Min, finite, {x.rank() - 2, x.rank() - 1}, is_finite_);
  on.where(is_finite_, read, mask_of(on, read, BinaryOp::Equal), matrices.transposed());
}

void FiniteMatrices::deliver(const Array& result, const Array& out) const {
  const Array kept = out.rank() < is_finite_.rank() ? is_finite_.select(out.rank(), 0) : is_finite_;
  const Array whole(out.spec(), out.place());
  on_.where(kept, result, Scalar(std::numeric_limits<double>::quiet_NaN()), whole);
  on_.copy(whole, out);
}

int64_t Lapack::first_nonzero(std::span<const int> infos) {
  const auto found = std::ranges::find_if(infos, [](int info) { return info != 0; });
  return found == infos.end() ? -1 : found - infos.begin();
}

void Lapack::solve(const Array& a, const Array& b, const Array& out) const {
  if (out.size() == 0) return;
  const Array factors = column_major(backend(), a);
  const Array sides = column_major(backend(), b);
  const Array pivots({a.shape().erase(a.rank() - 1), DType::Int32}, a.place());
  const Array infos = infos_for(a);
  getrf(factors, pivots, infos);
  require_success({"solve"}, first_failure(infos), "is singular");
  getrs(factors, pivots, sides);
  backend().copy(sides, out);
}

void Lapack::triangular_solve(const Array& a, const Array& b, bool upper, bool unit_diagonal,
                              const Array& out) const {
  if (out.size() == 0) return;
  const Array sides = column_major(backend(), b);
  trsm(column_major(backend(), a), sides, upper, unit_diagonal);
  backend().copy(sides, out);
}

void Lapack::lu(const Array& a, const Array& factors, const Array& pivots,
                const Array& infos) const {
  if (a.size() == 0) return backend().fill(0, infos);
  const Array packed = column_major(backend(), a);
  getrf(packed, pivots, infos);
  backend().copy(packed, factors);
}

void Lapack::cholesky(const Array& a, const Array& out) const {
  if (a.size() == 0) return;
  const FiniteMatrices finite(backend(), a, true);
  const Array infos = infos_for(a);
  potrf(finite.matrices, infos);
  require_success({"cholesky"}, first_failure(infos), "is not positive definite");
  // cuSOLVER may use the other triangle as room.
  const Array factor = precise_like(a);
  backend().where(mask_of(backend(), a, BinaryOp::GreaterEqual), finite.matrices, Scalar(0),
                  factor);
  finite.deliver(factor, out);
}

void Lapack::qr(const Array& a, const Array& factors, const Array& scales) const {
  if (a.size() == 0) return;
  const Array packed = column_major(backend(), a);
  const Array precise_scales = precise_like(scales);
  geqrf(packed, precise_scales);
  backend().copy(packed, factors);
  backend().copy(precise_scales, scales);
}

void Lapack::householder_product(const Array& factors, const Array& scales,
                                 const Array& out) const {
  const Backend& on = backend();
  if (scales.size() == 0) return set_identity(on, out);
  const int last = out.rank() - 1;
  const int64_t reflectors = scales.shape().back();
  const Array product = column_major_like(out);
  on.fill(0, product);
  on.copy(factors.slice(last, 0, reflectors), product.slice(last, 0, reflectors));
  orgqr(product, on.contiguous(scales, product.dtype()));
  on.copy(product, out);
}

void Lapack::svd(const Array& a, const Array* u, const Array& s, const Array* vh) const {
  const bool vectors = u != nullptr;
  if (a.size() == 0) {
    if (vectors) set_identity(backend(), *u);
    if (vectors) set_identity(backend(), *vh);
    return;
  }
  const FiniteMatrices finite(backend(), a);
  const Array left = vectors ? column_major_like(*u) : Array();
  const Array right = vectors ? column_major_like(*vh) : Array();
  const Array values = precise_like(s);
  const Array infos = infos_for(a);
  gesvd(finite.matrices, vectors ? &left : nullptr, values, vectors ? &right : nullptr, infos);
  require_success({"svd"}, first_failure(infos), "did not converge");
  finite.deliver(values, s);
  if (vectors) finite.deliver(left, *u);
  if (vectors) finite.deliver(right, *vh);
}

void Lapack::eigh(const Array& a, const Array& values, const Array* vectors) const {
  if (a.size() == 0) return;
  const FiniteMatrices finite(backend(), a, true);
  const Array precise_values = precise_like(values);
  const Array infos = infos_for(a);
  syevd(finite.matrices, precise_values, vectors != nullptr, infos);
  require_success({"eigh"}, first_failure(infos), "did not converge");
  finite.deliver(precise_values, values);
  if (vectors != nullptr) finite.deliver(finite.matrices, *vectors);
}

}  // namespace umiak
