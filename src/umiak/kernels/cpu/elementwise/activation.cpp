#include "umiak/kernels/activation.h"

#include <cmath>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/creation/random_values.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/elementwise/activation.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/curves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// The elements that are worth a thread.
constexpr int64_t kGrain = 1 << 14;

/// Writes the values or, if there is a `grad`, its products with the slopes.
template <Form kForm, class T>
HWY_FLATTEN void trace(const Curve curve, const T* x, const T* grad, T* out, int64_t count) {
  if (grad == nullptr) {
    return for_vectors<T>(count, [&](auto at) HWY_ATTR {
      at.store(point_of<kForm, T>(curve, at.load(x)).value, out);
    });
  }
  for_vectors<T>(count, [&](auto at) HWY_ATTR {
    at.store(hn::Mul(point_of<kForm, T>(curve, at.load(x)).slope, at.load(grad)), out);
  });
}

template <class T>
void trace_all(const Curve& curve, const Array& x, const Array* grad, const Array& out) {
  constexpr std::array kByForm{trace<Form::Gelu, T>,     trace<Form::TanhGelu, T>,
                               trace<Form::Silu, T>,     trace<Form::LeakyRelu, T>,
                               trace<Form::HardTanh, T>, trace<Form::HardSwish, T>};
  parallel_for(out.size(), kGrain, [&](int64_t begin, int64_t end) {
    kByForm[static_cast<size_t>(curve.form)](curve, x.data<T>() + begin,
                                             grad != nullptr ? grad->data<T>() + begin : nullptr,
                                             out.data<T>() + begin, end - begin);
  });
}

auto tracer_for(DType dtype) {
  return dtype == DType::Float32 ? trace_all<float> : trace_all<double>;
}

void activate(const Curve& curve, const Array& x, const Array& out) {
  tracer_for(out.dtype())(curve, copies().contiguous(x), nullptr, out);
}

void activate_grad(const Curve& curve, const Array& x, const Array& grad, const Array& out) {
  const Array gapless = copies().contiguous(grad);
  tracer_for(out.dtype())(curve, copies().contiguous(x), &gapless, out);
}

template <class T>
void drop_batch(const Batch<float>& draws, float p, T gain, const T* __restrict x,
                T* __restrict out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const T kept = x[i] * gain;
    out[i] = draws[i] >= p ? kept : T{0};
  }
}

template <class T>
void drop_all(RandomStream stream, double p, double gain, const Array& x, const Array& out) {
  const int64_t batches = (out.size() + kRandomBatch - 1) / kRandomBatch;
  parallel_for(batches, kGrain / kRandomBatch, [&](int64_t begin, int64_t end) {
    Batch<float> draws;
    for (int64_t batch = begin; batch < end; ++batch) {
      const int64_t first = batch * kRandomBatch;
      draw_uniform(stream, batch, draws);
      drop_batch(draws, static_cast<float>(p), static_cast<T>(gain), x.data<T>() + first,
                 out.data<T>() + first, std::min(kRandomBatch, out.size() - first));
    }
  });
}

void drop(RandomStream stream, double p, double gain, const Array& x, const Array& out) {
  const auto run = out.dtype() == DType::Float32 ? drop_all<float> : drop_all<double>;
  run(stream, p, gain, copies().contiguous(x), out);
}

}  // namespace

void install_activation(ActivationKernels& table) {
  table.activate.function = activate;
  table.activate_grad.function = activate_grad;
  table.drop.function = drop;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_activation);

void install(ActivationKernels& table) { HWY_DYNAMIC_DISPATCH(install_activation)(table); }

}  // namespace umiak::cpu
#endif
