#include "umiak/kernels/cuda/draws.h"
#include "umiak/kernels/cuda/map.h"
#include "umiak/kernels/cuda/tracer.h"

namespace umiak::cuda {
namespace {

void activate(const Curve& curve, const Array& x, const Array& out) {
  visit_real(out.dtype(), [&]<class T>() { map<T>(out, Tracer<T>(curve), x); });
}

void activate_grad(const Curve& curve, const Array& x, const Array& grad, const Array& out) {
  visit_real(out.dtype(), [&]<class T>() { map<T>(out, Tracer<T>(curve), x, grad); });
}

/// A thread draws `kPack` neighbouring blocks, whose values then form whole packs.
template <class T>
void drop_as(RandomStream stream, float p, T gain, const Array& x, const Array& out) {
  using Drawn = Draws<float>;
  const int64_t size = out.size();
  launch(Drawn::blocks_for(size) / kPack,
         [=, from = Elements<T>(x), to = Elements<T>(out)] UMIAK_DEVICE(int64_t item) {
           const auto draw = [&](int k) { return Drawn(stream, item * kPack + k, size); };
           const std::array draws{draw(0), draw(1), draw(2), draw(3)};
           UMIAK_UNROLL for (int j = 0; j < Drawn::kCount; ++j) {
             const int64_t first = draws[0].at.offset + j * Drawn::kGap;
             if (first >= size) break;
             const Stretch at{first, 1, pack_size(0, size - first)};
             Pack<T> pack = from.load(at);
             UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
               pack[k] = draws[k].values[j] >= p ? pack[k] * gain : 0;
             }
             to.store(pack, at);
           }
         });
}

void drop(RandomStream stream, double p, double gain, const Array& x, const Array& out) {
  visit_real(out.dtype(), [&]<class T>() {
    drop_as(stream, static_cast<float>(p), static_cast<T>(gain), kernels().contiguous(x), out);
  });
}

}  // namespace

void install(ActivationKernels& table) {
  table.activate.function = activate;
  table.activate_grad.function = activate_grad;
  table.drop.function = drop;
}

}  // namespace umiak::cuda
