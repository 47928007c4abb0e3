#pragma once

// Kernels that make each element of their result from the same element of their inputs.

#include "umiak/kernels/cuda/elements.h"
#include "umiak/kernels/cuda/walk.h"

namespace umiak::cuda {

template <class T, size_t N>
using Packs = std::array<Pack<T>, N>;

template <class T, size_t N, class Function>
class Mapping {
 public:
  Mapping(const std::array<ArrayOrNumber, N>& inputs, const Array& out, const Function& function)
      : walk_(out.shape(), strides_of(inputs, out)), out_(out), function_(function) {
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

  static std::array<Dims, N + 2> strides_of(const std::array<ArrayOrNumber, N>& inputs,
                                            const Array& out) {
    std::array<Dims, N + 2> strides;
    strides.fill(Dims::filled(out.rank(), 0));
    for (size_t i = 0; i < N; ++i) {
      if (inputs[i].array != nullptr) strides[i] = strides_as(*inputs[i].array, out.shape());
    }
    strides[kOut] = out.strides();
    return strides;
  }

  Walk<N + 2> walk_;
  std::array<int64_t, N + 2> steps_{};
  int64_t length_ = 0;
  int64_t size_ = 0;
  std::array<Elements<T>, N> inputs_;
  std::array<T, N> numbers_{};
  Elements<T> out_;
  Function function_;
};

/// Writes `function(packs, count)` to `out`, which may have any strides. The inputs broadcast to it
/// and are read as T.
template <class T, size_t N, class Function>
void map_packs(const std::array<ArrayOrNumber, N>& inputs, const Array& out,
               const Function& function) {
  if (out.size() == 0) return;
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

/// Calls `visitor.operator()<T>()` with the narrowest type that holds every value of `dtype`, of
/// bool, int32_t, int64_t, float, double and Complex.
template <class Visitor>
void visit_holder(DType dtype, const Visitor& visitor) {
  if (dtype == DType::Bool) return visitor.template operator()<bool>();
  if (dtype < DType::Int64) return visitor.template operator()<int32_t>();
  visit_total(dtype, visitor);
}

}  // namespace umiak::cuda
