#include "umiak/kernels/cpu/linalg/lapack.h"

#include <algorithm>
#include <complex>

#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/linalg/openblas.h"

namespace umiak::cpu {
namespace {

using Complex = std::complex<double>;

/// A routine's work array. With a size of -1, the routine only writes there how much it needs.
template <class T>
struct Work {
  void grow() {
    size = Routine::narrow(std::max<int64_t>(static_cast<int64_t>(std::real(room[0])), 1));
    room.resize(static_cast<size_t>(size));
  }
  T* data() { return room.data(); }

  std::vector<T> room = std::vector<T>(1);
  int size = -1;
};

/// Calls `body` for each matrix of `a`, with what finds its part of any array. Before that, one
/// more call asks for the sizes of `works`.
template <class Body, class... Works>
void for_each_matrix(const Array& a, const Body& body, Works&... works) {
  const MatrixBatch batch(a);
  const auto run = [&](int64_t i) {
    body(batch.m, batch.n, [&](const Array& x) { return x.data() + batch.offset(x, i); });
  };
  if constexpr (sizeof...(works) > 0) (run(0), ..., works.grow());
  for (int64_t i = 0; i < batch.count; ++i) run(i);
}

class OpenBlas final : public Lapack {
  void getrf(const Array& a, const Array& pivots, const Array& infos) const override {
    const Routine routine(a.dtype(), "getrf");
    for_each_matrix(a,
                    [&](int m, int n, auto at) { routine(m, n, at(a), m, at(pivots), at(infos)); });
  }

  void getrs(const Array& factors, const Array& pivots, const Array& b) const override {
    const Routine routine(b.dtype(), "getrs");
    int info = 0;
    for_each_matrix(b, [&](int n, int k, auto at) {
      routine('N', n, k, at(factors), n, at(pivots), at(b), n, &info);
    });
  }

  void trsm(const Array& a, const Array& b, bool upper, bool unit_diagonal) const override {
    const Routine routine(a.dtype(), "trsm");
    const Complex one = 1;
    for_each_matrix(b, [&](int n, int k, auto at) {
      routine('L', upper ? 'U' : 'L', 'N', unit_diagonal ? 'U' : 'N', n, k, &one, at(a), n, at(b),
              n);
    });
  }

  void geqrf(const Array& a, const Array& scales) const override {
    const Routine routine(a.dtype(), "geqrf");
    Work<Complex> work;
    int info = 0;
    const auto factor = [&](int m, int n, auto at) {
      routine(m, n, at(a), m, at(scales), work.data(), work.size, &info);
    };
    for_each_matrix(a, factor, work);
  }

  void orgqr(const Array& a, const Array& scales) const override {
    const Routine routine(a.dtype(), is_complex(a.dtype()) ? "ungqr" : "orgqr");
    const auto k = static_cast<int>(scales.shape().back());
    Work<Complex> work;
    int info = 0;
    const auto multiply = [&](int m, int n, auto at) {
      routine(m, n, k, at(a), m, at(scales), work.data(), work.size, &info);
    };
    for_each_matrix(a, multiply, work);
  }

  void potrf(const Array& a, const Array& infos) const override {
    const Routine routine(a.dtype(), "potrf");
    for_each_matrix(a, [&](int n, int, auto at) { routine('L', n, at(a), n, at(infos)); });
  }

  void gesvd(const Array& a, const Array* u, const Array& s, const Array* vh,
             const Array& infos) const override {
    const Routine routine(a.dtype(), "gesdd");
    const MatrixBatch batch(a);
    const int64_t rank = s.shape().back();
    const int vh_rows = u == nullptr ? 1 : MatrixBatch(*vh).m;
    const char job = u == nullptr ? 'N' : u->shape().back() == vh_rows ? 'S' : 'A';
    // The sizes that zgesdd's manual asks for. It counts its own work array in the same integers.
    const int64_t needed =
        job == 'N' ? 7 * rank : rank * std::max(5 * rank + 7, 2 * (int64_t{batch.m} + batch.n) + 1);
    Routine::narrow(needed);
    std::vector<double> reals(is_complex(a.dtype()) ? static_cast<size_t>(needed) : 0);
    std::vector<int> integers(8 * static_cast<size_t>(rank));
    Work<Complex> work;
    const auto decompose = [&](int m, int n, auto at) {
      const auto run = [&](auto... rooms) {
        routine(job, m, n, at(a), m, at(s), at(job == 'N' ? a : *u), m, at(job == 'N' ? a : *vh),
                vh_rows, work.data(), work.size, rooms..., integers.data(), at(infos));
      };
      is_complex(a.dtype()) ? run(reals.data()) : run();
    };
    for_each_matrix(a, decompose, work);
  }

  void syevd(const Array& a, const Array& values, bool vectors, const Array& infos) const override {
    const Routine routine(a.dtype(), is_complex(a.dtype()) ? "heevd" : "syevd");
    // It counts its work array in its own integers.
    if (const int64_t n = MatrixBatch(a).n; vectors) Routine::narrow(2 * n * (n + 3) + 1);
    Work<Complex> work;
    Work<double> reals;
    Work<int> integers;
    const auto decompose = [&](int n, int, auto at) {
      const auto run = [&](auto... rooms) {
        routine(vectors ? 'V' : 'N', 'L', n, at(a), n, at(values), work.data(), work.size, rooms...,
                integers.data(), integers.size, at(infos));
      };
      is_complex(a.dtype()) ? run(reals.data(), reals.size) : run();
    };
    for_each_matrix(a, decompose, work, reals, integers);
  }

  const Backend& backend() const override { return backend_for({}); }

  int64_t first_failure(const Array& infos) const override {
    return first_nonzero({infos.data<int>(), static_cast<size_t>(infos.size())});
  }
};

/// The real routine gives the vectors of a conjugate pair as a real and an imaginary column.
void join_parts(size_t n, const double* parts, const double* columns, Complex* values,
                Complex* vectors) {
  const double* imaginary = parts + n;
  for (size_t j = 0; j < n; ++j) {
    values[j] = {parts[j], imaginary[j]};
    for (size_t i = j * n; vectors != nullptr && i < (j + 1) * n; ++i) {
      vectors[i] = imaginary[j] > 0   ? Complex(columns[i], columns[i + n])
                   : imaginary[j] < 0 ? std::conj(vectors[i - n])
                                      : columns[i];
    }
  }
}

void eig(const Array& a, const Array& values, const Array* vectors) {
  if (a.size() == 0) return;
  const Routine routine(is_complex(a.dtype()) ? DType::Complex128 : DType::Float64, "geev");
  const FiniteMatrices finite(backend_for({}), a);
  const Array found({values.shape(), DType::Complex128}, a.place());
  const Array columns = vectors == nullptr ? found : column_major_like(*vectors);
  const auto order = static_cast<size_t>(a.shape().back());
  std::vector<double> reals(2 * order);
  std::vector<double> packed(vectors == nullptr ? 1 : order * order);
  Work<Complex> work;
  const auto decompose = [&](int n, int, auto at) {
    const char job = vectors == nullptr ? 'N' : 'V';
    int info = 0;
    if (is_complex(a.dtype())) {
      routine('N', job, n, at(finite.matrices), n, at(found), packed.data(), 1, at(columns), n,
              work.data(), work.size, reals.data(), &info);
    } else {
      routine('N', job, n, at(finite.matrices), n, reals.data(), reals.data() + n, packed.data(), 1,
              packed.data(), n, work.data(), work.size, &info);
    }
    Check{"eig"}.value(info == 0, "the eigenvalues did not converge");
    if (is_complex(a.dtype())) return;
    join_parts(order, reals.data(), packed.data(), reinterpret_cast<Complex*>(at(found)),
               vectors == nullptr ? nullptr : reinterpret_cast<Complex*>(at(columns)));
  };
  for_each_matrix(a, decompose, work);
  finite.deliver(found, values);
  if (vectors != nullptr) finite.deliver(columns, *vectors);
}

}  // namespace

const Lapack& lapack() {
  static const OpenBlas kLibrary;
  return kLibrary;
}

void install(LinalgKernels& table) {
  Lapack::install<lapack>(table);
  table.eig.function = eig;
}

}  // namespace umiak::cpu
