// One pass packs the input into bits and counts them; a second turns the bits into coordinates.

#include "umiak/kernels/cpu/indexing/nonzero.h"

#include <bit>
#include <numeric>
#include <vector>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/indexing/nonzero.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kWordBits = 64;
/// The words that are counted together, and so the unit of work.
constexpr int64_t kChunkWords = 256;
/// The bits that are turned into coordinates between two branches.
constexpr int kBatch = 8;
/// Chunks for which a thread is worth starting.
constexpr int64_t kGrain = 4;

/// Packs words [begin, end) and returns how many bits it set. A float is zero whatever its sign.
template <class Bits>
int64_t pack(const Array& x, int64_t begin, int64_t end, uint64_t* words) {
  const Tag<Bits> d;
  const auto significant =
      static_cast<Bits>(std::numeric_limits<Bits>::max() >> (is_floating(x.dtype()) ? 1 : 0));
  const Bits* elements = x.data<Bits>();
  const int64_t size = x.size();
  int64_t count = 0;
  for (int64_t word = begin; word < end; ++word) {
    const int64_t start = word * kWordBits;
    uint64_t bits = 0;
    if (start + kWordBits <= size) {
      for (int64_t lane = 0; lane < kWordBits; lane += kLanes<Bits>) {
        const auto v = hn::And(hn::LoadU(d, elements + start + lane), splat(significant));
        uint64_t zeros = 0;
        hn::StoreMaskBits(d, hn::Eq(v, hn::Zero(d)), reinterpret_cast<uint8_t*>(&zeros));
        bits |= zeros << lane;
      }
      bits = ~bits;
    } else {
      for (int64_t i = start; i < size; ++i) {
        bits |= static_cast<uint64_t>((elements[i] & significant) != 0) << (i - start);
      }
    }
    words[word] = bits;
    count += std::popcount(bits);
  }
  return count;
}

/// Writes to [out, limit) the coordinates in `shape` of the bits of words [begin, end). `kRank` is
/// 0 for any rank.
template <int kRank>
void unpack(const uint64_t* words, int64_t begin, int64_t end, const Shape& shape,
            int64_t* __restrict out, const int64_t* limit) {
  const int64_t rank = kRank > 0 ? kRank : shape.rank();
  const auto leading = static_cast<size_t>(rank - 1);
  const int64_t width = shape.back();
  std::array<int64_t, (kRank > 0 ? kRank : kMaxRank)> row{};
  int64_t row_start = 0;
  const auto write = [&](int64_t position) {
    for (size_t axis = 0; axis < leading; ++axis) *out++ = row[axis];
    *out++ = position - row_start;
  };
  const auto enter_row_of = [&](int64_t position) {
    if (kRank == 1 || position - row_start < width) return;
    int64_t rest = position / width;
    row_start = rest * width;
    for (size_t axis = leading; axis-- > 0;) {
      row[axis] = rest % shape[static_cast<int>(axis)];
      rest /= shape[static_cast<int>(axis)];
    }
  };

  for (int64_t word = begin; word < end; ++word) {
    uint64_t bits = words[word];
    if (bits == 0) continue;
    const int64_t start = word * kWordBits;
    int64_t* const next = out + std::popcount(bits) * rank;
    enter_row_of(start);
    if (start + kWordBits - row_start <= width && limit - next >= kBatch * rank) {
      // Whole batches make the loop's length predictable. Later words overwrite the excess.
      while (bits != 0) {
        for (int i = 0; i < kBatch; ++i, bits &= bits - 1) write(start + std::countr_zero(bits));
      }
      out = next;
    }
    for (; bits != 0; bits &= bits - 1) {
      enter_row_of(start + std::countr_zero(bits));
      write(start + std::countr_zero(bits));
    }
  }
}

/// The coordinates [count, rank] that the nonzero elements of `x` have under `shape`.
Array coordinates(const Array& x, const Shape& shape) {
  const Array dense = copies().contiguous(x, is_complex(x.dtype()) ? DType::Bool : x.dtype());
  const int64_t word_count = (x.size() + kWordBits - 1) / kWordBits;
  const int64_t chunks = (word_count + kChunkWords - 1) / kChunkWords;
  const auto first_word = [&](int64_t chunk) { return std::min(chunk * kChunkWords, word_count); };
  const Array packed({{word_count}, DType::Int64}, x.place());
  auto* words = packed.data<uint64_t>();

  constexpr std::array kPackers{pack<uint8_t>, pack<uint16_t>, pack<uint32_t>, pack<uint64_t>};
  const auto packer =
      kPackers[static_cast<size_t>(std::countr_zero(static_cast<uint64_t>(dense.item_size())))];
  std::vector<int64_t> counts(static_cast<size_t>(chunks) + 1);
  int64_t* before = counts.data();
  parallel_for(chunks, kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t chunk = begin; chunk < end; ++chunk) {
      before[chunk + 1] = packer(dense, first_word(chunk), first_word(chunk + 1), words);
    }
  });
  std::partial_sum(counts.begin(), counts.end(), counts.begin());

  Array out({{counts.back(), shape.rank()}, DType::Int64}, x.place());
  constexpr std::array kUnpackers{unpack<0>, unpack<1>, unpack<2>, unpack<3>};
  const auto unpacker = kUnpackers[shape.rank() <= 3 ? static_cast<size_t>(shape.rank()) : 0];
  parallel_for(chunks, kGrain, [&](int64_t begin, int64_t end) {
    unpacker(words, first_word(begin), first_word(end), shape,
             out.data<int64_t>() + before[begin] * shape.rank(),
             out.data<int64_t>() + before[end] * shape.rank());
  });
  return out;
}

}  // namespace

void install_nonzero_kernels(SortingKernels& table) {
  table.nonzero.function = [](const Array& x) { return coordinates(x, x.shape()); };
  table.flat_nonzero.function = [](const Array& x) {
    return coordinates(x, {x.size()}).select(1, 0);
  };
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_nonzero_kernels);

void install_nonzero(SortingKernels& table) {
  HWY_DYNAMIC_DISPATCH(install_nonzero_kernels)(table);
}

}  // namespace umiak::cpu
#endif
