// A GPU for tests, on which the CUDA backend's kernels run on the host. Its addresses are ones that
// no process can map, so code that reads a GPU tensor directly crashes here as it would there.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <numeric>
#include <unordered_map>

#include "umiak/core/host_vector.h"
#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda {
namespace {

constexpr uintptr_t kMark = uintptr_t{1} << 62;
constexpr int64_t kCapacity = int64_t{12} << 30;
/// Follows each allocation, to show a write past its end. As a float it is NaN.
constexpr size_t kFence = 64;
constexpr int kUnset = 0xFF;

struct Heap {
  std::mutex mutex;
  std::unordered_map<std::byte*, size_t> sizes;
  int64_t held = 0;
  int64_t peak = 0;
};

Heap& heap() {
  static auto* const instance = new Heap;
  return *instance;
}

std::byte* with_mark(const std::byte* data, uintptr_t mark) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>((reinterpret_cast<uintptr_t>(data) & ~kMark) | mark);
}

/// The same memory, for the CPU's kernels.
Array seen(const Array& x) {
  return {std::make_shared<Storage>(pointer(x), Place{}, x.storage()), pointer(x), x.spec(),
          x.strides()};
}

const Backend& cpu() { return backend_for({}); }

}  // namespace

namespace driver {

int device_count() { return 2; }
GpuProperties properties(int /*index*/) { return {"umiak's mock GPU", 9, 0, kCapacity, 1}; }
GpuVersions versions() { return {13000, 90000}; }
void open(int /*index*/) {}
void select() {}
void check_launch() {}

std::byte* allocate(size_t bytes) {
  const std::scoped_lock lock(heap().mutex);
  if (bytes > static_cast<size_t>(kCapacity - heap().held)) return nullptr;
  auto* data = static_cast<std::byte*>(operator new(bytes + kFence, std::align_val_t{256}));
  std::memset(data, kUnset, bytes + kFence);
  heap().sizes[data] = bytes;
  heap().peak = std::max(heap().peak, heap().held += static_cast<int64_t>(bytes));
  return with_mark(data, kMark);
}

void release(std::byte* marked) noexcept {
  const std::scoped_lock lock(heap().mutex);
  std::byte* data = address(marked);
  const size_t bytes = heap().sizes.extract(data).mapped();
  if (std::count(data + bytes, data + bytes + kFence, std::byte{kUnset}) != kFence) std::abort();
  heap().held -= static_cast<int64_t>(bytes);
  operator delete(data, std::align_val_t{256});
}

std::byte* allocate_pinned(size_t bytes) { return static_cast<std::byte*>(std::malloc(bytes)); }
void release_pinned(std::byte* data) noexcept { std::free(data); }

std::byte* address(const std::byte* data) { return with_mark(data, 0); }

void upload(const std::byte* from, std::byte* to, size_t bytes) {
  std::memcpy(address(to), from, bytes);
}
void download(const std::byte* from, std::byte* to, size_t bytes) {
  std::memcpy(to, address(from), bytes);
}
void copy(const std::byte* from, std::byte* to, size_t bytes) { std::memmove(to, from, bytes); }
void wait() {}
void hand_over(intptr_t /*stream*/) {}

int64_t reserved() { return heap().held; }
int64_t peak_reserved() { return heap().peak; }
void reset_peak_reserved() { heap().peak = heap().held; }
void release_cache() {}

}  // namespace driver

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
  cpu().svd(seen(matrices), seen(left), seen(values), seen(right));
}

}  // namespace library
}  // namespace umiak::cuda
