// NVIDIA's libraries for the mock GPU, done by the CPU's kernels.

#include <algorithm>
#include <numeric>

#include "umiak/core/host_vector.h"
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

void transform(const Array& lines, bool inverse) {
  cpu().fft(cpu().copy_of(seen(lines)), inverse, 1, seen(lines));
}

int64_t solve(const Array& matrices, const Array& sides) {
  for (int64_t i = 0; i < matrices.shape(0); ++i) {
    const Array side = seen(sides).select(0, i).move_axis(0, 1);
    const Array solution(side.spec(), Place{});
    try {
      cpu().solve(seen(matrices).select(0, i).move_axis(0, 1), side, solution);
    } catch (const Error&) {
      return i;
    }
    cpu().copy(solution, side);
  }
  return -1;
}

void decompose(const Array& matrices, const Array& left, const Array& values, const Array& right) {
  const Array u = seen(left);
  const Array vh = seen(right);
  cpu().svd(seen(matrices), &u, seen(values), &vh);
}

}  // namespace library
}  // namespace umiak::cuda
