// NVIDIA's libraries for the mock GPU, done by the CPU's kernels.

#include <algorithm>
#include <numeric>

#include "umiak/core/host_vector.h"
#include "umiak/kernels/cpu/linalg/lapack.h"
#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda {
namespace {

/// The same memory, for the CPU's kernels.
Array seen(const Array& x) {
  return {std::make_shared<Storage>(pointer(x), Place{}, x.storage()), pointer(x), x.spec(),
          x.strides()};
}

const Backend& cpu() { return backend_for({}); }

class MockLapack final : public Lapack {
  void getrf(const Array& a, const Array& pivots, const Array& infos) const override {
    real_.getrf(seen(a), seen(pivots), seen(infos));
  }
  void getrs(const Array& factors, const Array& pivots, const Array& b) const override {
    real_.getrs(seen(factors), seen(pivots), seen(b));
  }
  void trsm(const Array& a, const Array& b, bool upper, bool unit_diagonal) const override {
    real_.trsm(seen(a), seen(b), upper, unit_diagonal);
  }
  void geqrf(const Array& a, const Array& scales) const override {
    real_.geqrf(seen(a), seen(scales));
  }
  void orgqr(const Array& a, const Array& scales) const override {
    real_.orgqr(seen(a), seen(scales));
  }
  void potrf(const Array& a, const Array& infos) const override {
    real_.potrf(seen(a), seen(infos));
  }
  void gesvd(const Array& a, const Array* u, const Array& s, const Array* vh,
             const Array& infos) const override {
    if (u == nullptr) return real_.gesvd(seen(a), nullptr, seen(s), nullptr, seen(infos));
    const Array left = seen(*u);
    const Array right = seen(*vh);
    real_.gesvd(seen(a), &left, seen(s), &right, seen(infos));
  }
  void syevd(const Array& a, const Array& values, bool vectors, const Array& infos) const override {
    real_.syevd(seen(a), seen(values), vectors, seen(infos));
  }
  const Backend& backend() const override { return kernels(); }
  int64_t first_failure(const Array& infos) const override {
    return real_.first_failure(seen(infos));
  }

  const Lapack& real_ = umiak::cpu::lapack();
};

}  // namespace

namespace library {

Pairs sort(const Pairs& pairs, int bits) {
  const Array keys = cpu().copy_of(seen(pairs.keys), DType::Int64);
  const uint64_t mask = ~uint64_t{0} >> (64 - bits);
  std::vector<int64_t> order(static_cast<size_t>(keys.size()));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return keys.data<uint64_t>()[i] & mask; });
  const Array index = host_vector(order);
  const auto in_order = [&](const Array& x) {
    Array out(x.spec(), here());
    cpu().gather(seen(x), {"sort", 0, {&index, 1}}, seen(out));
    cpu().fill(-1, seen(x));
    return out;
  };
  return {in_order(pairs.keys), in_order(pairs.values)};
}

void accumulate(const Array& counts) {
  auto* sums = pointer<uint64_t>(counts);
  std::partial_sum(sums, sums + counts.size(), sums);
}

void multiply(const Matrices& a, const Matrices& b, bool accumulate, const Array& out) {
  const auto as_described = [](const Matrices& x) {
    const int64_t batch = x.array.stride(0);
    return seen(x.array).strided(
        x.array.shape(), x.transposed ? Dims{batch, 1, x.leading} : Dims{batch, x.leading, 1});
  };
  const Array before = cpu().copy_of(seen(out));
  cpu().matmul(as_described(a), as_described(b), accumulate ? &before : nullptr, seen(out));
}

/// Declines three spatial axes, so that the way around the library is tested too.
bool convolve(const Convolution& how, const std::array<Array, 3>& arrays) {
  if (how.window.size.rank() == 3) return false;
  cpu().convolve(how, {seen(arrays[0]), seen(arrays[1]), seen(arrays[2])}, nullptr);
  return true;
}

void transform(const Array& lines, bool inverse, const Array& out) {
  if (!is_complex(lines.dtype())) return cpu().real_fft(seen(lines), false, 1, seen(out));
  if (!is_complex(out.dtype())) return cpu().hermitian_fft(seen(lines), true, 1, seen(out));
  cpu().fft(seen(lines), inverse, 1, seen(out));
}

const Lapack& lapack() {
  static const MockLapack kLapack;
  return kLapack;
}

}  // namespace library
}  // namespace umiak::cuda
