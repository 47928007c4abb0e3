#include "umiak/ops/shape/measure.h"

#include "umiak/dispatch/call.h"

namespace umiak {
namespace {

struct Numel {
  static constexpr std::string_view name = "numel";

  static Spec infer(const Tensor& /*x*/) { return {{}, DType::Int64}; }
  static void run(const Backend& on, const Array& x, const Array& out) { on.fill(x.size(), out); }
};

struct ShapeOf {
  static constexpr std::string_view name = "shape";

  static Spec infer(const Tensor& x) { return {{x.rank()}, DType::Int64}; }
  static void run(const Backend& on, const Array& x, const Array& out) {
    for (int axis = 0; axis < x.rank(); ++axis) on.fill(x.shape(axis), out.select(0, axis));
  }
};

}  // namespace

Tensor numel(const Tensor& x) { return call(Numel{}, x); }

Tensor shape_of(const Tensor& x) { return call(ShapeOf{}, x); }

}  // namespace umiak
