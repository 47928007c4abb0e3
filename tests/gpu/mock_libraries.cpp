#include <algorithm>
#include <mutex>
#include <numeric>
#include <set>

#include "mock.h"
#include "umiak/core/host_vector.h"
#include "umiak/kernels/cpu/linalg/lapack.h"

namespace umiak::cuda::library {
namespace {

using mock::cpu;
using mock::later;
using In = const Array&;

/// The kinds of call that the libraries have had since a test last asked.
std::set<std::string> calls;
std::mutex calls_mutex;

void note(const std::string& call, bool tf32 = false) {
  const std::scoped_lock lock(calls_mutex);
  calls.insert(tf32 ? call + " in TF32" : call);
}

const Lapack& real() { return umiak::cpu::lapack(); }

class MockLapack final : public Lapack {
  void getrf(In a, In pivots, In infos) const override {
    later([](auto... arrays) { real().getrf(arrays...); }, a, pivots, infos);
  }
  void getrs(In factors, In pivots, In b) const override {
    later([](auto... arrays) { real().getrs(arrays...); }, factors, pivots, b);
  }
  void trsm(In a, In b, bool upper, bool unit_diagonal) const override {
    later([=](auto... arrays) { real().trsm(arrays..., upper, unit_diagonal); }, a, b);
  }
  void geqrf(In a, In scales) const override {
    later([](auto... arrays) { real().geqrf(arrays...); }, a, scales);
  }
  void orgqr(In a, In scales) const override {
    later([](auto... arrays) { real().orgqr(arrays...); }, a, scales);
  }
  void potrf(In a, In infos) const override {
    note("potrf of " + std::to_string(infos.size()));
    later([](auto... arrays) { real().potrf(arrays...); }, a, infos);
  }
  void gesvd(In a, const Array* u, In s, const Array* vh, In infos) const override {
    const auto work = [](In matrices, In left, In values, In right, In statuses) {
      const bool vectors = left.has_data();
      real().gesvd(matrices, vectors ? &left : nullptr, values, vectors ? &right : nullptr,
                   statuses);
    };
    later(work, a, u != nullptr ? *u : Array(), s, u != nullptr ? *vh : Array(), infos);
  }
  void syevd(In a, In values, bool vectors, In infos) const override {
    later([=](In x, In found, In statuses) { real().syevd(x, found, vectors, statuses); }, a,
          values, infos);
  }
  const Backend& backend() const override { return kernels(); }
  int64_t first_failure(In infos) const override { return first_nonzero(download<int>(infos)); }
};

template <class Key>
std::vector<int64_t> stable_order(int64_t count, const Key& key) {
  std::vector<int64_t> order(static_cast<size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  return order;
}

Array as_described(const Matrices& x) {
  const int64_t batch = x.array.stride(0);
  return x.array.strided(x.array.shape(),
                         x.transposed ? Dims{batch, 1, x.leading} : Dims{batch, x.leading, 1});
}

void multiply_onto(const Products& products, In start) {
  const auto work = [](In a, In b, In given, In out) {
    const Array before = given.has_data() ? cpu().copy_of(given) : given;
    cpu().matmul(a, b, given.has_data() ? &before : nullptr, out);
  };
  later(work, as_described(products.a), as_described(products.b), start, products.out);
}

}  // namespace

Pairs sort(const Pairs& pairs, int bits) {
  const auto work = [=](In keys, In values, In sorted_keys, In sorted_values) {
    const Array wide = cpu().copy_of(keys, DType::Int64);
    const uint64_t mask = ~uint64_t{0} >> (64 - bits);
    const Array order = host_vector(
        stable_order(keys.size(), [&](int64_t i) { return wide.data<uint64_t>()[i] & mask; }));
    for (const auto& [from, to] :
         {std::pair{keys, sorted_keys}, std::pair{values, sorted_values}}) {
      cpu().gather(from, {"sort", 0, {&order, 1}}, to);
      cpu().fill(-1, from);
    }
  };
  Pairs sorted{{pairs.keys.spec(), here()}, {pairs.values.spec(), here()}};
  later(work, pairs.keys, pairs.values, sorted.keys, sorted.values);
  return sorted;
}

void order_lines(In keys) {
  const auto work = [](In lines) {
    for (int64_t row = 0; row < lines.shape(0); ++row) {
      auto* line = lines.select(0, row).data<uint32_t>();
      std::ranges::copy(stable_order(lines.shape(1), [&](int64_t i) { return line[i]; }), line);
    }
  };
  later(work, keys);
}

void accumulate(In counts) {
  mock::enqueue([sums = pointer<uint64_t>(counts), size = counts.size()] {
    std::partial_sum(sums, sums + size, sums);
  });
}

void multiply(const Products& products, bool accumulate, bool tf32) {
  note("product", tf32);
  multiply_onto(products, accumulate ? products.out : Array());
}

// Each of these declines some problems, so that the way around the library is tested too.

bool multiply_with_bias(const Products& product, In bias, bool tf32) {
  if (compute_dtype(bias.dtype()) != DType::Float32) return false;
  note("product with bias", tf32);
  return (multiply_onto(product, bias.strided({bias.size()}, {1})), true);
}

bool multiply_each(std::span<const Products> products, bool tf32) {
  if (compute_dtype(products[0].out.dtype()) != DType::Float32) return false;
  note("grouped products", tf32);
  for (const Products& product : products) multiply_onto(product, Array());
  return true;
}

bool convolve(const Convolution& how, const std::array<Array, 3>& arrays, bool channels_last) {
  if (how.window.size.rank() == 3) return false;
  for (In x : arrays) {
    Check{"cuDNN"}.value(is_aligned(x) && (channels_last ? is_channels_last(x) : x.is_contiguous()),
                         "an array does not lie as it was described");
  }
  note(channels_last ? "channels-last convolution" : "convolution",
       arrays[0].dtype() == DType::Float32 && settings().tf32_convolutions);
  const auto work = [=](auto... seen) {
    const std::array given{seen...};
    const std::array dense{cpu().copy_of(seen)...};
    cpu().convolve(how, dense, nullptr);
    cpu().copy(dense[how.wanted], given[how.wanted]);
  };
  return (later(work, arrays[0], arrays[1], arrays[2]), true);
}

void transform(In given, bool inverse, In result) {
  const auto work = [=](In lines, In out) {
    if (!is_complex(lines.dtype())) return cpu().real_fft(lines, false, 1, out);
    if (!is_complex(out.dtype())) return cpu().hermitian_fft(lines, true, 1, out);
    cpu().fft(lines, inverse, 1, out);
  };
  later(work, given, result);
}

const Lapack& lapack() {
  static const MockLapack kLapack;
  return kLapack;
}

/// Returns those calls, a line for each, and forgets them.
extern "C" [[gnu::visibility("default")]] const char* umiak_mock_take_calls() {
  static std::string lines;
  const std::scoped_lock lock(calls_mutex);
  lines.clear();
  for (const std::string& call : std::exchange(calls, {})) lines += call + "\n";
  return lines.c_str();
}

}  // namespace umiak::cuda::library
