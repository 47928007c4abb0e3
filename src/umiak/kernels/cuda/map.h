#pragma once

// Kernels that make each element of their result from the same element of their inputs.

#include "umiak/kernels/cuda/aligned.h"
#include "umiak/kernels/cuda/holders.h"

namespace umiak::cuda {

template <class T, size_t N>
using Packs = std::array<Pack<T>, N>;

/// Follows the inputs and then the result, and has zero strides for any further arrays.
template <size_t kArrays, size_t N>
Walk<kArrays> walk_of(const std::array<ArrayOrNumber, N>& inputs, const Array& out) {
  std::array<Dims, kArrays> strides;
  strides.fill(Dims::filled(out.rank(), 0));
  for (size_t i = 0; i < N; ++i) {
    if (inputs[i].array != nullptr) strides[i] = strides_as(*inputs[i].array, out.shape());
  }
  strides[N] = out.strides();
  return walk_through(out, strides);
}

/// For any dtypes and strides.
template <class T, size_t N, class Function>
class Mapping {
 public:
  Mapping(const std::array<ArrayOrNumber, N>& inputs, const Array& out, const Function& function)
      : walk_(walk_of<N + 2>(inputs, out)), out_(out), function_(function) {
    for (size_t i = 0; i < N; ++i) {
      if (inputs[i].array != nullptr) inputs_[i] = Elements<T>(*inputs[i].array);
      inputs[i].number.store(&numbers_[i], dtype_of<T>());
    }

    // The innermost axis is cut into packs: of neighbours where that makes one access of each, and
    // otherwise of elements far apart, so that neighbouring threads have neighbouring elements.
    auto& inner = walk_.axes[0];
    length_ = inner.size.value();
    const int64_t packs = divide_up(length_, kPack);
    const bool adjacent =
        (walk_.rank == 1 || length_ % kPack == 0) &&
        std::ranges::all_of(inner.strides, [](int64_t step) { return step == 0 || step == 1; });
    inner.strides[kColumn] = 1;
    for (size_t i = 0; i <= kColumn; ++i) {
      steps_[i] = inner.strides[i] * (adjacent ? 1 : packs);
      inner.strides[i] *= adjacent ? kPack : 1;
    }
    inner.size = Divisor(packs);
    size_ = out.size() / length_ * packs;
  }

  int64_t size() const { return size_; }

  UMIAK_DEVICE void operator()(int64_t item) const {
    const auto offsets = walk_(item);
    int count = 1;
    UMIAK_UNROLL for (int k = 1; k < kPack; ++k) {
      count += offsets[kColumn] + k * steps_[kColumn] < length_ ? 1 : 0;
    }
    Packs<T, N> packs;
    UMIAK_UNROLL for (size_t i = 0; i < N; ++i) {
      packs[i] = inputs_[i].exists() ? inputs_[i].load({offsets[i], steps_[i], count})
                                     : Pack<T>::of(numbers_[i]);
    }
    out_.store(function_(packs, count), {offsets[kOut], steps_[kOut], count});
  }

 private:
  // The walk follows the inputs, the result, and the position on the innermost axis.
  static constexpr size_t kOut = N;
  static constexpr size_t kColumn = N + 1;

  Walk<N + 2> walk_;
  std::array<int64_t, N + 2> steps_{};
  int64_t length_ = 0;
  int64_t size_ = 0;
  std::array<Elements<T>, N> inputs_;
  std::array<T, N> numbers_{};
  Elements<T> out_;
  Function function_;
};

/// For floats in aligned packs. A thread takes `kPacks` of them, a block's width apart.
template <size_t N, class Function>
struct AlignedMapping {
  static constexpr int kPacks = N == 1 ? 4 : 2;

  UMIAK_DEVICE void operator()(int64_t item) const {
    const auto thread = static_cast<int32_t>(item);
    const int32_t first = (thread & -kBlock) * kPacks + (thread & (kBlock - 1));
    std::array<std::array<AlignedFloats::Stored, N>, kPacks> stored;
    std::array<int32_t, kPacks> targets;
    UMIAK_UNROLL for (int j = 0; j < kPacks; ++j) {
      if (first + j * kBlock >= size) break;
      const auto offsets = walk(first + j * kBlock);
      UMIAK_UNROLL for (size_t i = 0; i < N; ++i) stored[j][i] = arrays[i].fetch(offsets[i]);
      targets[j] = offsets[N];
    }
    // The function may be long, so there is one copy of it, and the packs move up to meet it.
    UMIAK_ROLLED for (int j = 0; j < kPacks && first + j * kBlock < size; ++j) {
      Packs<float, N> packs;
      UMIAK_UNROLL for (size_t i = 0; i < N; ++i) packs[i] = arrays[i].convert(stored[0][i]);
      arrays[N].store(function(packs, kPack), targets[0]);
      UMIAK_UNROLL for (int next = 1; next < kPacks; ++next) {
        stored[next - 1] = stored[next];
        targets[next - 1] = targets[next];
      }
    }
  }

  NarrowWalk<N + 1> walk;
  std::array<AlignedFloats, N + 1> arrays;
  int32_t size;
  Function function;
};

/// Returns false, having done nothing, if the arrays do not lie in aligned packs.
template <size_t N, class Function>
bool map_aligned(const std::array<ArrayOrNumber, N>& inputs, const Array& out,
                 const Function& function) {
  const auto walk = walk_of<N + 1>(inputs, out);
  if (!is_narrow(out.size() / kPack, walk.reach())) return false;
  std::array<AlignedFloats, N + 1> arrays;
  for (size_t i = 0; i <= N; ++i) {
    const Array* x = i < N ? inputs[i].array : &out;
    if (x == nullptr) {
      float number = 0;
      inputs[i].number.store(&number, DType::Float32);
      arrays[i] = AlignedFloats(number);
    } else if (has_packs(walk, i, *x)) {
      arrays[i] = AlignedFloats(*x, walk.axes[0].strides[i] == 0);
    } else {
      return false;
    }
  }
  using Kernel = AlignedMapping<N, Function>;
  const int64_t packs = out.size() / kPack;
  launch(std::min(packs, divide_up(packs, kBlock * Kernel::kPacks) * kBlock),
         Kernel{NarrowWalk<N + 1>(in_packs(walk)), arrays, static_cast<int32_t>(packs), function});
  return true;
}

/// Writes `function(packs, count)` to `out`, which may have any strides. The inputs broadcast to it
/// and are read as T.
template <class T, size_t N, class Function>
void map_packs(const std::array<ArrayOrNumber, N>& inputs, const Array& out,
               const Function& function) {
  if (out.size() == 0) return;
  if constexpr (std::is_same_v<T, float>) {
    if (map_aligned(inputs, out, function)) return;
  }
  const Mapping<T, N, Function> mapping(inputs, out, function);
  launch(mapping.size(), mapping);
}

template <class Function>
struct EachElement {
  Function function;

  template <class T, size_t N>
  UMIAK_DEVICE Pack<T> operator()(const Packs<T, N>& packs, int /*count*/) const {
    return apply(packs, std::make_index_sequence<N>());
  }

  template <class T, size_t N, size_t... kInputs>
  UMIAK_DEVICE Pack<T> apply(const Packs<T, N>& packs,
                             std::index_sequence<kInputs...> /*inputs*/) const {
    Pack<T> results;
    UMIAK_UNROLL for (int k = 0; k < kPack; ++k) results[k] = function(packs[kInputs][k]...);
    return results;
  }
};

/// The same for a function of single elements, which must put up with zeros that are none.
template <class T, class Function, class... Inputs>
void map(const Array& out, const Function& function, const Inputs&... inputs) {
  map_packs<T, sizeof...(Inputs)>({ArrayOrNumber(inputs)...}, out, EachElement<Function>{function});
}

}  // namespace umiak::cuda
