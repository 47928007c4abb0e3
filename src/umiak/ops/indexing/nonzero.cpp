#include "umiak/ops/indexing/nonzero.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

struct Nonzero {
  static constexpr std::string_view name = "nonzero";

  Spec infer(const Tensor& x) const {
    Check{name}.value(x.rank() > 0, "x must have at least one axis");
    return {{kUnknown, x.rank()}, DType::Int64};
  }
  Array make(const Backend& on, const Array& x) const { return on.nonzero(x); }
};

struct FlatNonzero {
  static constexpr std::string_view name = "flat_nonzero";

  Spec infer(const Tensor& /*x*/) const { return {{kUnknown}, DType::Int64}; }
  Array make(const Backend& on, const Array& x) const { return on.flat_nonzero(x); }
};

}  // namespace

Tensor nonzero(const Tensor& x) { return call(Nonzero{}, x); }

Tensor flat_nonzero(const Tensor& x) { return call(FlatNonzero{}, x); }

Tensors nonzero_tuple(const Tensor& x) {
  const Tensor coordinates = nonzero(x);
  Tensors columns;
  for (int axis = 0; axis < x.rank(); ++axis) {
    columns.push_back(squeeze(narrow(coordinates, 1, axis, 1), {1}));
  }
  return columns;
}

}  // namespace umiak
