#pragma once

// The quick way to read and write the dtypes of networks. A kernel that is bound by memory needs
// many reads under way, and a thread stalls at the first use of what it has read. So it fetches
// several packs as they are stored, and only then converts them.

#include "umiak/kernels/cuda/elements.h"
#include "umiak/kernels/cuda/walk.h"

namespace umiak::cuda {

/// Elements that are read as float, in packs that each take one access.
class AlignedFloats {
 public:
  using Stored = Pack<uint32_t>;

  static bool takes(DType dtype) {
    return dtype == DType::Float32 || is_half(dtype) || dtype == DType::Bool;
  }

  /// Whether a pack may start at the array's first element.
  static bool takes(const Array& x) {
    const auto bytes = static_cast<uintptr_t>(kPack * x.item_size());
    return takes(x.dtype()) && reinterpret_cast<uintptr_t>(x.data()) % bytes == 0;
  }

  /// The same number everywhere.
  explicit AlignedFloats(float number = 0) : number_(number) {}

  /// With `repeats`, one element stands for a whole pack.
  constexpr AlignedFloats(std::byte* data, DType dtype, bool repeats = false)
      : data_(data), dtype_(dtype), repeats_(repeats) {}
  explicit AlignedFloats(const Array& x, bool repeats = false)
      : AlignedFloats(pointer(x), x.dtype(), repeats) {}

  template <class Index>
  UMIAK_DEVICE Stored fetch(Index offset) const {
    Stored stored{};
    if (repeats_) {
      stored[0] = data_ == nullptr           ? std::bit_cast<uint32_t>(number_)
                  : dtype_ == DType::Float32 ? as<uint32_t>()[offset]
                  : dtype_ == DType::Bool    ? as<uint8_t>()[offset]
                                             : as<uint16_t>()[offset];
    } else if (dtype_ == DType::Float32) {
      stored = *reinterpret_cast<const Stored*>(as<uint32_t>() + offset);
    } else if (dtype_ == DType::Bool) {
      stored[0] = *reinterpret_cast<const uint32_t*>(as<uint8_t>() + offset);
    } else {
      const auto halves = *reinterpret_cast<const Halves*>(as<uint16_t>() + offset);
      stored[0] = halves.first;
      stored[1] = halves.second;
    }
    return stored;
  }

  UMIAK_DEVICE Pack<float> convert(const Stored& stored) const {
    Pack<float> pack;
    if (dtype_ == DType::Float32) {
      UMIAK_UNROLL for (int k = 0; k < kPack; ++k) pack[k] = std::bit_cast<float>(stored[k]);
    } else if (dtype_ == DType::BFloat16) {
      UMIAK_UNROLL for (int k = 0; k < kPack; ++k) pack[k] = half_at<BFloat16>(stored, k);
    } else if (dtype_ == DType::Float16) {
      UMIAK_UNROLL for (int k = 0; k < kPack; ++k) pack[k] = half_at<Float16>(stored, k);
    } else {
      UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
        pack[k] = (stored[0] & 0xFFU << 8 * k) != 0 ? 1.0F : 0.0F;
      }
    }
    return repeats_ ? Pack<float>::of(pack[0]) : pack;
  }

  template <class Index>
  UMIAK_DEVICE void store(const Pack<float>& pack, Index offset) const {
    if (dtype_ == DType::Float32) return store_as<float>(pack, offset);
    if (dtype_ == DType::BFloat16) return store_as<BFloat16>(pack, offset);
    if (dtype_ == DType::Float16) return store_as<Float16>(pack, offset);
    store_as<bool>(pack, offset);
  }

 private:
  struct alignas(8) Halves {
    uint32_t first;
    uint32_t second;
  };

  template <class S>
  constexpr S* as() const {
    return reinterpret_cast<S*>(data_);
  }

  template <class Half>
  UMIAK_DEVICE static float half_at(const Stored& stored, int k) {
    Half half;
    half.bits = static_cast<uint16_t>(stored[k / 2] >> 16 * (k % 2));
    return half;
  }

  template <class S, class Index>
  UMIAK_DEVICE void store_as(const Pack<float>& pack, Index offset) const {
    Pack<S> stored;
    UMIAK_UNROLL for (int k = 0; k < kPack; ++k) stored[k] = umiak::convert<S>(pack[k]);
    *reinterpret_cast<Pack<S>*>(as<S>() + offset) = stored;
  }

  std::byte* data_ = nullptr;
  float number_ = 0;
  DType dtype_ = DType::Float32;
  bool repeats_ = true;
};

/// Whether the innermost axis of a walk can be cut into aligned packs of the array `x`, which is
/// the walk's `i`th. It may also stand still along that axis.
template <size_t N>
bool has_packs(const Walk<N>& walk, size_t i, const Array& x) {
  const auto& inner = walk.axes[0];
  if (inner.size.value() % kPack != 0) return false;
  if (inner.strides[i] == 0) return AlignedFloats::takes(x.dtype());
  return inner.strides[i] == 1 && AlignedFloats::takes(x) && walk.is_multiple(i, kPack, 1);
}

/// The walk from pack to pack.
template <size_t N>
Walk<N> in_packs(Walk<N> walk) {
  auto& inner = walk.axes[0];
  inner.size = Divisor(inner.size.value() / kPack);
  for (int64_t& stride : inner.strides) stride *= kPack;
  return walk;
}

}  // namespace umiak::cuda
