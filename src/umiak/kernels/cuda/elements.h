#pragma once

// Reading and writing arrays inside kernels. A dtype is mostly a run-time value here: the choice is
// the same in every thread and hides behind the wait for memory, and it spares the build a kernel
// for each combination.

#include "umiak/core/element.h"
#include "umiak/kernels/cuda/launch.h"

namespace umiak::cuda {

using Complex = math::complex<double>;

/// Calls `visitor.operator()<T>()` with float or double, whichever `dtype` is computed in.
template <class Visitor>
void visit_real(DType dtype, const Visitor& visitor) {
  if (dtype == DType::Float64) return visitor.template operator()<double>();
  visitor.template operator()<float>();
}

/// The same with the type in which any dtype is added up: int64_t, float, double or Complex.
template <class Visitor>
void visit_total(DType dtype, const Visitor& visitor) {
  if (is_floating(dtype)) return visit_real(dtype, visitor);
  if (is_complex(dtype)) return visitor.template operator()<Complex>();
  visitor.template operator()<int64_t>();
}

/// A thread takes this many elements at once, in one access where they are adjacent.
inline constexpr int kPack = 4;

template <class T>
struct alignas(std::min<size_t>(kPack * sizeof(T), 16)) Pack {
  T values[kPack];  // NOLINT(modernize-avoid-c-arrays): nvcc keeps these in registers

  constexpr T& operator[](int k) { return values[k]; }
  constexpr const T& operator[](int k) const { return values[k]; }

  static constexpr Pack of(T value) { return {{value, value, value, value}}; }
};

/// `count` elements, at most a pack, from `offset` on and `step` apart.
struct Stretch {
  int64_t offset;
  int64_t step;
  int count;
};

/// How many of `length` elements the pack of that number holds.
constexpr int pack_size(int64_t pack, int64_t length) {
  const int64_t left = length - pack * kPack;
  return left < kPack ? static_cast<int>(left) : kPack;
}

template <class S>
UMIAK_DEVICE bool is_one_access(const S* first, Stretch at) {
  return at.step == 1 && at.count == kPack &&
         reinterpret_cast<uintptr_t>(first) % alignof(Pack<S>) == 0;
}

/// The rest of the pack is zero.
template <class T, class S>
UMIAK_DEVICE Pack<T> load_pack(const S* data, Stretch at) {
  const S* first = data + at.offset;
  Pack<S> stored{};
  if (is_one_access(first, at)) {
    stored = *reinterpret_cast<const Pack<S>*>(first);
  } else {
    UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
      if (k < at.count) stored[k] = first[k * at.step];
    }
  }
  Pack<T> pack;
  UMIAK_UNROLL for (int k = 0; k < kPack; ++k) pack[k] = convert<T>(stored[k]);
  return pack;
}

template <class T, class S>
UMIAK_DEVICE void store_pack(const Pack<T>& pack, S* data, Stretch at) {
  S* first = data + at.offset;
  Pack<S> stored;
  UMIAK_UNROLL for (int k = 0; k < kPack; ++k) stored[k] = convert<S>(pack[k]);
  if (is_one_access(first, at)) {
    *reinterpret_cast<Pack<S>*>(first) = stored;
  } else {
    UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
      if (k < at.count) first[k * at.step] = stored[k];
    }
  }
}

/// An array of any dtype, read and written as T.
template <class T>
class Elements {
 public:
  Elements() = default;
  explicit Elements(const Array& x) : data_(pointer(x)), dtype_(x.dtype()) {}

  /// False for one that was given no array.
  constexpr bool exists() const { return data_ != nullptr; }
  constexpr std::byte* data() const { return data_; }
  constexpr DType dtype() const { return dtype_; }

  UMIAK_DEVICE T load(int64_t offset) const {
    if (dtype_ == kOwn) return reinterpret_cast<const T*>(data_)[offset];
    return load_any(data_, dtype_, offset);
  }

  UMIAK_DEVICE void store(T value, int64_t offset) const {
    if (dtype_ != kOwn) return store_any(value, data_, dtype_, offset);
    reinterpret_cast<T*>(data_)[offset] = value;
  }

  UMIAK_DEVICE Pack<T> load(Stretch at) const {
    Pack<T> pack{};
    if (with_common([&](const auto* data) { pack = load_pack<T>(data, at); })) return pack;
    UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
      if (k < at.count) pack[k] = load_any(data_, dtype_, at.offset + k * at.step);
    }
    return pack;
  }

  UMIAK_DEVICE void store(const Pack<T>& pack, Stretch at) const {
    if (with_common([&](auto* data) { store_pack(pack, data, at); })) return;
    UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
      if (k < at.count) store_any(pack[k], data_, dtype_, at.offset + k * at.step);
    }
  }

 private:
  static constexpr DType kOwn = dtype_of<T>();

  /// Calls `use` with a typed pointer, if the dtype is one that T is often read from.
  template <class Use>
  UMIAK_DEVICE bool with_common(Use use) const {
    if (dtype_ == kOwn) return (use(reinterpret_cast<T*>(data_)), true);
    if constexpr (std::is_same_v<T, float>) {
      if (dtype_ == DType::Float16) return (use(reinterpret_cast<Float16*>(data_)), true);
      if (dtype_ == DType::BFloat16) return (use(reinterpret_cast<BFloat16*>(data_)), true);
    } else if constexpr (std::is_same_v<T, int32_t>) {
      if (dtype_ == DType::Int16) return (use(reinterpret_cast<int16_t*>(data_)), true);
    }
    if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
      if (dtype_ == DType::Bool) return (use(reinterpret_cast<bool*>(data_)), true);
    }
    return false;
  }

  UMIAK_OUTLINED static T load_any(const std::byte* data, DType dtype, int64_t offset) {
    return visit_dtype(
        dtype, [&]<class S>() { return convert<T>(reinterpret_cast<const S*>(data)[offset]); });
  }

  UMIAK_OUTLINED static void store_any(T value, std::byte* data, DType dtype, int64_t offset) {
    visit_dtype(dtype, [&]<class S>() { reinterpret_cast<S*>(data)[offset] = convert<S>(value); });
  }

  std::byte* data_ = nullptr;
  DType dtype_ = kOwn;
};

/// A vector of int32 or int64.
class Integers {
 public:
  Integers() = default;
  explicit Integers(const Array& x) : data_(pointer(x)), wide_(x.dtype() == DType::Int64) {}

  constexpr int64_t operator[](int64_t i) const {
    return wide_ ? static_cast<const int64_t*>(data_)[i] : static_cast<const int32_t*>(data_)[i];
  }

  constexpr void set(int64_t i, int64_t value) const {
    if (wide_) {
      static_cast<int64_t*>(data_)[i] = value;
    } else {
      static_cast<int32_t*>(data_)[i] = static_cast<int32_t>(value);
    }
  }

 private:
  void* data_ = nullptr;
  bool wide_ = true;
};

/// The first i in [begin, end) for which `holds(i)` is false, where it is true only before that.
template <class Holds>
UMIAK_DEVICE int64_t first_failing(int64_t begin, int64_t end, Holds holds) {
  while (begin < end) {
    const int64_t middle = begin + (end - begin) / 2;
    if (holds(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

}  // namespace umiak::cuda
