// Loops over vectors, written once for whole vectors and for the part of one that ends a run.
// Included once for each SIMD target.

#if defined(UMIAK_KERNELS_CPU_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_LANES_INL_H
#undef UMIAK_KERNELS_CPU_LANES_INL_H
#else
#define UMIAK_KERNELS_CPU_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
inline constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(Tag<T>()));

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

/// The whole vector that starts at element `offset` of any array.
template <class T>
struct WholeVector {
  int64_t offset;

  HWY_INLINE Vector<T> load(const T* array) const { return hn::LoadU(Tag<T>(), array + offset); }
  HWY_INLINE void store(Vector<T> v, T* array) const { hn::StoreU(v, Tag<T>(), array + offset); }
};

/// The first `count` lanes of such a vector. The others load as zero and are not stored.
template <class T>
struct PartVector {
  int64_t offset;
  int64_t count;

  HWY_INLINE auto mask() const { return hn::FirstN(Tag<T>(), static_cast<size_t>(count)); }

  HWY_INLINE Vector<T> load(const T* array) const {
    // AVX2 has masked loads for lanes of 4 and 8 bytes.
    if constexpr (!HWY_MEM_OPS_MIGHT_FAULT || (HWY_TARGET == HWY_AVX2 && sizeof(T) >= 4)) {
      return hn::MaskedLoad(mask(), Tag<T>(), array + offset);
    } else {
      std::array<T, kLanes<T>> lanes{};
      std::copy_n(array + offset, count, lanes.data());
      return hn::LoadU(Tag<T>(), lanes.data());
    }
  }

  HWY_INLINE void store(Vector<T> v, T* array) const {
    if constexpr (HWY_TARGET <= HWY_AVX3) {
      hn::BlendedStore(v, mask(), Tag<T>(), array + offset);
    } else if (count == kLanes<T>) {
      hn::StoreU(v, Tag<T>(), array + offset);
    } else {
      store_halves(Tag<T>(), v, array + offset);
    }
  }

 private:
  /// One store for each bit of `count`. AVX2's masked store takes AMD's cores some forty cycles.
  template <class D>
  HWY_INLINE void store_halves(D /*whole*/, [[maybe_unused]] hn::Vec<D> v,
                               [[maybe_unused]] T* out) const {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (constexpr auto kHalf = static_cast<int64_t>(hn::MaxLanes(D())) / 2; kHalf > 0) {
      const hn::Half<D> d;
      auto rest = hn::LowerHalf(d, v);
      if ((count & kHalf) != 0) {
        hn::StoreU(rest, d, out);
        rest = hn::UpperHalf(d, v);
        out += kHalf;
      }
      store_halves(d, rest, out);
    }
#endif
  }
};

/// Calls `body` with the WholeVectors, and perhaps one PartVector, that cover `length` elements.
template <class T, class Body>
HWY_INLINE HWY_FLATTEN void for_vectors(int64_t length, const Body& body) {
  int64_t offset = 0;
  for (; offset + kLanes<T> <= length; offset += kLanes<T>) body(WholeVector<T>{offset});
  if (offset < length) body(PartVector<T>{offset, length - offset});
}

// The ways to fold. Each has an identity, combines scalars or vectors, and folds a vector's lanes.

struct Adding {
  template <class T>
  static constexpr T kIdentity = T{0};

  template <class T>
  HWY_INLINE static T scalars(T a, T b) {
    return a + b;
  }
  template <class V>
  HWY_INLINE static V vectors(V a, V b) {
    return hn::Add(a, b);
  }
  template <class T>
  HWY_INLINE static T lanes(Vector<T> v) {
    return hn::GetLane(hn::SumOfLanes(Tag<T>(), v));
  }
};

struct Multiplying {
  template <class T>
  static constexpr T kIdentity = T{1};

  template <class T>
  HWY_INLINE static T scalars(T a, T b) {
    return a * b;
  }
  template <class V>
  HWY_INLINE static V vectors(V a, V b) {
    return hn::Mul(a, b);
  }
  template <class T>
  HWY_INLINE static T lanes(Vector<T> v) {
    std::array<T, kLanes<T>> factors;
    hn::StoreU(v, Tag<T>(), factors.data());
    T product = 1;
    for (const T factor : factors) product *= factor;
    return product;
  }
};

/// Keeps the largest or the smallest, or a NaN.
template <bool kLargest>
struct Choosing {
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T kIdentity =
      Limits::has_infinity ? (kLargest ? static_cast<T>(-Limits::infinity()) : Limits::infinity())
                           : (kLargest ? Limits::lowest() : Limits::max());

  template <class T>
  HWY_INLINE static T scalars(T a, T b) {
    return (kLargest ? b > a : b < a) || b != b ? b : a;  // NOLINT(misc-redundant-expression)
  }
  template <class V>
  HWY_INLINE static V vectors(V a, V b) {
    return hn::IfThenElse(hn::Or(kLargest ? hn::Gt(b, a) : hn::Lt(b, a), hn::IsNaN(b)), b, a);
  }
  template <class T>
  HWY_INLINE static T lanes(Vector<T> v) {
    const Tag<T> d;
    if (!hn::AllFalse(d, hn::IsNaN(v))) return std::numeric_limits<T>::quiet_NaN();
    return hn::GetLane(kLargest ? hn::MaxOfLanes(d, v) : hn::MinOfLanes(d, v));
  }
};

using Largest = Choosing<true>;
using Smallest = Choosing<false>;

/// Folds the vectors `term(0)` to `term(count - 1)`, lane by lane.
template <class Fold, class T, class Term>
HWY_INLINE HWY_FLATTEN Vector<T> fold_vectors(int64_t count, const Term& term) {
  // Four chains hide the latency. Starting them afresh for each block keeps a long sum accurate.
  constexpr int64_t kBlock = 256;
  const Vector<T> identity = splat(Fold::template kIdentity<T>);
  Vector<T> total = identity;
  int64_t i = 0;
  while (i + 4 <= count) {
    Vector<T> a = identity;
    Vector<T> b = identity;
    Vector<T> c = identity;
    Vector<T> d = identity;
    for (const int64_t end = std::min(i + kBlock, count); i + 4 <= end; i += 4) {
      a = Fold::vectors(a, term(i));
      b = Fold::vectors(b, term(i + 1));
      c = Fold::vectors(c, term(i + 2));
      d = Fold::vectors(d, term(i + 3));
    }
    total = Fold::vectors(total, Fold::vectors(Fold::vectors(a, b), Fold::vectors(c, d)));
  }
  for (; i < count; ++i) total = Fold::vectors(total, term(i));
  return total;
}

/// Folds to one number what `term` makes of the vectors that cover `length` elements.
template <class Fold, class T, class Term>
HWY_INLINE HWY_FLATTEN T fold_run(int64_t length, const Term& term) {
  const int64_t whole = length / kLanes<T>;
  Vector<T> total = fold_vectors<Fold, T>(
      whole, [&](int64_t i) HWY_ATTR { return term(WholeVector<T>{i * kLanes<T>}); });
  if (const int64_t rest = length % kLanes<T>; rest > 0) {
    const PartVector<T> part{length - rest, rest};
    total = hn::IfThenElse(part.mask(), Fold::vectors(total, term(part)), total);
  }
  return Fold::template lanes<T>(total);
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
