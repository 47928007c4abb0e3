#include "umiak/kernels/cpu/shape/move.h"

#include <cstdlib>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/shape/move.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// From this many bytes on, a call of memcpy pays for itself.
constexpr int64_t kMemcpyBytes = 2048;

/// The side of a transposed tile. One of 8-byte elements takes a quarter of a 32 KiB cache.
constexpr int64_t kTile = 32;

/// The rows of output that a transpose in registers advances together.
constexpr int64_t kBand = 64;

template <class T>
constexpr int64_t kLanes = static_cast<int64_t>(hn::MaxLanes(hn::ScalableTag<T>()));

/// Writes gapless runs from gapless ones or, with `kRepeat`, from one element each. It uses the
/// widest vectors that fit in a run, and the last of them overlaps the one before.
template <class T, bool kRepeat, int64_t kWidth = kLanes<T>>
void move_dense(const RunStack& runs) {
  if constexpr (kWidth > 1) {
    if (runs.length < kWidth) return move_dense<T, kRepeat, kWidth / 2>(runs);
  }
  const hn::CappedTag<T, kWidth> d;
  const RunStack local = runs;  // Stores may alias the argument, but not this.
  const int64_t last = local.length - kWidth;
  for (int64_t row = 0; row < local.count; ++row) {
    T* out = local.row<T>(0, row);
    const T* x = local.row<T>(1, row);
    const auto first = hn::Set(d, *x);
    for (int64_t i = 0; i < last; i += kWidth) {
      hn::StoreU(kRepeat ? first : hn::LoadU(d, x + i), d, out + i);
    }
    hn::StoreU(kRepeat ? first : hn::LoadU(d, x + last), d, out + last);
  }
}

/// Goes through tiles, for an input whose runs are closer to each other than its elements are.
template <class T>
void move_transposed(const RunStack& runs) {
  const RunStack local = runs;
  const int64_t down = local.stride[1] / static_cast<int64_t>(sizeof(T));
  std::array<std::array<T, kTile>, kTile> tile;
  for (int64_t top = 0; top < local.count; top += kTile) {
    const int64_t height = std::min(kTile, local.count - top);
    for (int64_t left = 0; left < local.length; left += kTile) {
      const int64_t width = std::min(kTile, local.length - left);
      for (int64_t column = 0; column < width; ++column) {
        const T* x = local.row<T>(1, top) + (left + column) * local.step[1];
        for (int64_t row = 0; row < height; ++row) tile[row][column] = x[row * down];
      }
      for (int64_t row = 0; row < height; ++row) {
        T* out = local.row<T>(0, top + row) + left * local.step[0];
        for (int64_t column = 0; column < width; ++column) {
          out[column * local.step[0]] = tile[row][column];
        }
      }
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
/// The side of a square that is transposed in registers.
template <class T>
constexpr int64_t kSquare = std::min<int64_t>(kLanes<T>, 16);

/// Dealing a square's elements into evens and odds rotates the bits of their positions by one, so
/// enough such deals exchange the row's bits with the column's.
template <class T>
HWY_INLINE void transpose_square(const T* x, int64_t x_step, T* out, int64_t out_step) {
  constexpr int64_t kSide = kSquare<T>;
  const hn::CappedTag<T, kSide> d;
  if constexpr (kSide == 8 && sizeof(T) == 4) {
    // Loads of half a vector do the one deal that would cross the halves.
    const hn::Half<decltype(d)> half;
    for (int64_t left = 0; left < kSide; left += 4, out += 4 * out_step) {
      const auto row = [&](int64_t i) HWY_ATTR {
        return hn::Combine(d, hn::LoadU(half, x + (i + 4) * x_step + left),
                           hn::LoadU(half, x + i * x_step + left));
      };
      const auto deal = [&](auto even, auto odd, T* to) HWY_ATTR {
        hn::StoreU(hn::InterleaveLower(d, even, odd), d, to);
        hn::StoreU(hn::InterleaveUpper(d, even, odd), d, to + out_step);
      };
      const std::array rows{row(0), row(1), row(2), row(3)};
      deal(hn::InterleaveLower(d, rows[0], rows[2]), hn::InterleaveLower(d, rows[1], rows[3]), out);
      deal(hn::InterleaveUpper(d, rows[0], rows[2]), hn::InterleaveUpper(d, rows[1], rows[3]),
           out + 2 * out_step);
    }
    return;
  }
  std::array<hn::Vec<decltype(d)>, kSide> rows;
  for (int64_t i = 0; i < kSide; ++i) rows[i] = hn::LoadU(d, x + i * x_step);
  for (int64_t dealt = 1; dealt < kSide; dealt *= 2) {
    const auto before = rows;
    for (int64_t i = 0; i < kSide / 2; ++i) {
      rows[i] = hn::ConcatEven(d, before[2 * i + 1], before[2 * i]);
      rows[i + kSide / 2] = hn::ConcatOdd(d, before[2 * i + 1], before[2 * i]);
    }
  }
  for (int64_t i = 0; i < kSide; ++i) hn::StoreU(rows[i], d, out + i * out_step);
}

/// Writes gapless runs from an input that is gapless across them. The last squares overlap the
/// ones before.
template <class T>
void move_squares(const RunStack& runs) {
  constexpr int64_t kSide = kSquare<T>;
  const RunStack local = runs;
  const int64_t out_step = local.stride[0] / static_cast<int64_t>(sizeof(T));
  for (int64_t band = 0; band < local.count; band += kBand) {
    for (int64_t column = 0; column < local.length; column += kSide) {
      const int64_t left = std::min(column, local.length - kSide);
      for (int64_t row = band; row < std::min(band + kBand, local.count); row += kSide) {
        const int64_t top = std::min(row, local.count - kSide);
        transpose_square(local.row<T>(1, top) + left * local.step[1], local.step[1],
                         local.row<T>(0, top) + left, out_step);
      }
    }
  }
}
#endif

#if HWY_TARGET <= HWY_AVX3
/// Writes elements that lie a few apart with masked stores. The input's step is -1, 0 or 1.
template <class T>
void move_spread(const RunStack& runs) {
  const hn::ScalableTag<T> d;
  const RunStack local = runs;
  const int64_t gap = local.step[0];
  const int64_t step = local.step[1];
  const int64_t written = (kLanes<T> + gap - 1) / gap;
  const int64_t behind = step < 0 ? kLanes<T> - 1 : 0;
  std::array<T, kLanes<T>> sources{};
  std::array<T, kLanes<T>> used{};
  for (int64_t i = 0; i < written; ++i) {
    sources[i * gap] = static_cast<T>(behind + i * step);
    used[i * gap] = 1;
  }
  const auto order = hn::SetTableIndices(d, sources.data());
  const auto mask = hn::Eq(hn::LoadU(d, used.data()), hn::Set(d, 1));

  for (int64_t row = 0; row < local.count; ++row) {
    T* out = local.row<T>(0, row);
    const T* x = local.row<T>(1, row);
    const auto first = hn::Set(d, *x);
    int64_t i = 0;
    for (; i + kLanes<T> <= local.length; i += written) {
      const auto spread =
          step == 0 ? first : hn::TableLookupLanes(hn::LoadU(d, x + i * step - behind), order);
      hn::BlendedStore(spread, mask, d, out + i * gap);
    }
    for (; i < local.length; ++i) out[i * gap] = x[i * step];
  }
}
#endif

/// Writes gapless runs from an input whose step the compiler knows, and so vectorises.
template <class T, int64_t kStep>
void move_stepped(const RunStack& runs) {
  const RunStack local = runs;
  for (int64_t row = 0; row < local.count; ++row) {
    T* __restrict out = local.row<T>(0, row);
    const T* __restrict x = local.row<T>(1, row);
    for (int64_t i = 0; i < local.length; ++i) out[i] = x[i * kStep];
  }
}

template <class T>
void move(const RunStack& runs) {
  constexpr auto kSize = static_cast<int64_t>(sizeof(T));
  const int64_t step = runs.step[1];
  if (runs.step[0] == 1) {
    if (step == 1 && runs.length * kSize >= kMemcpyBytes) {
      for (int64_t row = 0; row < runs.count; ++row) {
        std::memcpy(runs.row<T>(0, row), runs.row<T>(1, row), runs.length * kSize);
      }
      return;
    }
    if (step == 1) return move_dense<T, false>(runs);
    if (step == 0) return move_dense<T, true>(runs);
    if (step == -1) return move_stepped<T, -1>(runs);
    if (step == 2) return move_stepped<T, 2>(runs);
#if HWY_TARGET != HWY_SCALAR
    if (runs.stride[1] == kSize && std::min(runs.count, runs.length) >= kSquare<T>) {
      return move_squares<T>(runs);
    }
#endif
  }
#if HWY_TARGET <= HWY_AVX3
  if constexpr (kSize >= 4) {
    const bool close = runs.step[0] > 1 && runs.step[0] <= kLanes<T> / 2;
    if (close && std::abs(step) <= 1 && runs.length >= kLanes<T>) return move_spread<T>(runs);
  }
#endif
  if (runs.count > 1 && std::abs(runs.stride[1]) < std::abs(step) * kSize) {
    return move_transposed<T>(runs);
  }
  convert_runs<T, T>(runs);
}

template <class To, class From>
void convert_wide(const RunStack& runs) {
  convert_runs<To, From>(runs);
}

#if HWY_TARGET <= HWY_AVX2
/// Between float16 and float32, by the processor's own instructions.
template <class To, class From>
void convert_float16(const RunStack& runs) {
  constexpr int64_t kWidth = kLanes<float>;
  if (runs.step[0] != 1 || runs.step[1] != 1 || runs.length < kWidth) {
    return convert_runs<To, From>(runs);
  }
  const hn::ScalableTag<float> wide;
  const hn::Rebind<hwy::float16_t, decltype(wide)> narrow;
  const RunStack local = runs;
  for (int64_t row = 0; row < local.count; ++row) {
    const auto convert_at = [&](int64_t i) HWY_ATTR {
      if constexpr (std::is_same_v<To, float>) {
        const auto v = hn::LoadU(narrow, local.row<hwy::float16_t>(1, row) + i);
        hn::StoreU(hn::PromoteTo(wide, v), wide, local.row<float>(0, row) + i);
      } else {
        const auto v = hn::LoadU(wide, local.row<float>(1, row) + i);
        hn::StoreU(hn::DemoteTo(narrow, v), narrow, local.row<hwy::float16_t>(0, row) + i);
      }
    };
    for (int64_t i = 0; i < local.length - kWidth; i += kWidth) convert_at(i);
    convert_at(local.length - kWidth);
  }
}

template <>
void convert_wide<float, Float16>(const RunStack& runs) {
  convert_float16<float, Float16>(runs);
}

template <>
void convert_wide<Float16, float>(const RunStack& runs) {
  convert_float16<Float16, float>(runs);
}
#endif

template <class T>
Mover float_converter(DType to) {
  return to == DType::Float32 ? convert_wide<float, T> : convert_wide<T, float>;
}

/// Of the conversions, only the common ones to and from float32 are compiled per target.
Mover choose_mover(DType to, DType from) {
  if (to == from) {
    if (item_size(to) == 4) return move<uint32_t>;
    if (item_size(to) == 8) return move<uint64_t>;
    if (item_size(to) == 1) return move<uint8_t>;
    if (item_size(to) == 2) return move<uint16_t>;
  } else if (to == DType::Float32 || from == DType::Float32) {
    const DType other = to == DType::Float32 ? from : to;
    if (other == DType::Bool) return float_converter<bool>(to);
    if (other == DType::UInt8) return float_converter<uint8_t>(to);
    if (other == DType::Int32) return float_converter<int32_t>(to);
    if (other == DType::Int64) return float_converter<int64_t>(to);
    if (other == DType::Float16) return float_converter<Float16>(to);
    if (other == DType::BFloat16) return float_converter<BFloat16>(to);
    if (other == DType::Float64) return float_converter<double>(to);
  }
  return plain_converter(to, from);
}

void stream_pattern(std::byte* out, int64_t bytes, uint64_t pattern) {
  const hn::ScalableTag<uint64_t> d;
  const auto repeated = hn::Set(d, pattern);
  auto* words = reinterpret_cast<uint64_t*>(out);
  for (int64_t i = 0; i < bytes / 8; i += kLanes<uint64_t>) hn::Stream(repeated, d, words + i);
  hwy::FlushStream();
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(choose_mover);
HWY_EXPORT(stream_pattern);

Mover mover_for(DType to, DType from) { return HWY_DYNAMIC_DISPATCH(choose_mover)(to, from); }

void stream_fill(std::byte* out, int64_t bytes, uint64_t pattern) {
  HWY_DYNAMIC_DISPATCH(stream_pattern)(out, bytes, pattern);
}

}  // namespace umiak::cpu
#endif
