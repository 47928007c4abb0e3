#include "umiak/ops/elementwise/in_place.h"

#include "umiak/dispatch/mode.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/shape/copy.h"

namespace umiak {
namespace {

bool is_trained_leaf(const Tensor& x) { return x.needs_gradient() && x.is_leaf(); }

bool shares_storage(const Tensor& a, const Tensor& b) {
  return a.is_dense() && b.is_dense() && a.array().storage() == b.array().storage();
}

}  // namespace

Tensor update_in_place(std::string_view op, const Tensor& target, const Operand& other,
                       FunctionRef<Tensor(const Tensor&, const Operand&)> function) {
  // A gradient rule may keep its inputs, so it gets copies of those about to be overwritten.
  const bool recorded = grad_enabled() && (target.needs_gradient() ||
                                           (other.is_tensor() && other.tensor().needs_gradient()));
  const bool aliased = recorded && other.is_tensor() && shares_storage(target, other.tensor());
  const Tensor result =
      function(recorded ? clone(target) : target, aliased ? clone(other.tensor()) : other);

  const Check check{op};
  check.value(agree(result.shape(), target.shape()), "a result of shape ", result.shape(),
              " does not fit a tensor of shape ", target.shape());
  check.type(kind_of(result.dtype()) <= kind_of(target.dtype()), "a result of ", result.dtype(),
             " does not fit a tensor of ", target.dtype());
  assign(target, result);
  return target;
}

Tensor copy_in_place(const Tensor& target, const Tensor& source) {
  const ModeGuard guard({grad_enabled() && !is_trained_leaf(target), mode().recorder});
  assign(target, source);
  return target;
}

}  // namespace umiak
