#pragma once

#include <limits>

#include "umiak/kernels/cuda/elements.h"
#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda {

Array flat_nonzero(const Array& x);
Array nonzero(const Array& x);
void top_k(const Array& x, bool descending, const Array& values, const Array& positions);

/// Reads elements as unsigned integers that rise in the order asked for. Key is uint32_t, or
/// uint64_t for elements of 8 bytes.
template <class Key>
class Keys {
 public:
  Keys(const Array& x, bool descending)
      : floats_(x),
        integers_(x),
        is_floating_(is_floating(x.dtype())),
        flip_(descending ? ~Key{0} : 0) {}

  UMIAK_DEVICE Key operator[](int64_t offset) const {
    constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
    if (!is_floating_) return static_cast<Key>(integers_.load(offset)) ^ kSign ^ flip_;
    const Float value = floats_.load(offset);
    const Key bits = value == 0 ? 0 : std::bit_cast<Key>(value);
    return (math::isnan(value) ? ~Key{0} : (bits & kSign) != 0 ? ~bits : bits | kSign) ^ flip_;
  }

 private:
  using Float = std::conditional_t<sizeof(Key) == 4, float, double>;

  Elements<Float> floats_;
  Elements<std::make_signed_t<Key>> integers_;
  bool is_floating_;
  Key flip_;
};

/// 0, 1, 2... below `count`, to be put in order by keys of type Key.
template <class Key>
Array first_order(int64_t count) {
  Array order =
      fresh({count}, sizeof(Key) == 4 && count <= INT32_MAX ? DType::Int32 : DType::Int64);
  kernels().progression(0, 1, order);
  return order;
}

/// The numbers of `order`, whose memory it uses up, sorted stably by the low `bits` of their keys.
template <class KeyOf>
Array reorder(const Array& order, int bits, KeyOf key_of) {
  const Array keys = fresh(order.shape(), order.dtype());
  launch(order.size(), [=, from = Integers(order), to = Integers(keys)] UMIAK_DEVICE(int64_t i) {
    to.set(i, static_cast<int64_t>(key_of(from[i])));
  });
  return library::sort({keys, order}, bits).values;
}

}  // namespace umiak::cuda
