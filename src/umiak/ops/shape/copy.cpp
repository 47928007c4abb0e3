#include "umiak/ops/shape/copy.h"

#include "umiak/dispatch/call.h"

namespace umiak {
namespace {

struct Clone {
  static constexpr std::string_view name = "assign";
  static constexpr bool keeps_lod = true;

  static Spec infer(const Tensor& x) { return x.spec(); }
  static void run(const Backend& on, const Array& x, const Array& out) { on.copy(x, out); }
  static Grads backward(const Tensor& grad, const Saved& /*saved*/) { return {grad}; }
};

/// Has a name of its own in a program, as eager code may get the tensor itself.
struct Contiguous : Clone {
  static constexpr std::string_view name = "contiguous";
};

}  // namespace

Tensor clone(const Tensor& x) { return call(Clone{}, x); }

Tensor contiguous(const Tensor& x) {
  return !x.is_symbol() && x.array().is_contiguous() ? x : call(Contiguous{}, x);
}

}  // namespace umiak
