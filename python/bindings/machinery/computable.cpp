#include "bindings/machinery/computable.h"

#include "umiak/dispatch/recorder.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::python {

Tensors variables_in(nb::handle value, const Argument& argument, bool are_integers, bool is_list) {
  constexpr int64_t kMostNumbers = 1024;
  const Tensor* x = as_tensor(value);
  if (x == nullptr || !x->is_symbol()) return {};
  if (are_integers && !is_integer(x->dtype())) argument.refuse(value, "an integer");
  if (!is_list && !agree(x->size(), 1)) argument.refuse(value, "one number");
  if (x->rank() == 0) return {*x};
  if (!is_list) return {reshape(*x, {})};
  Check{argument.function}.value(x->rank() == 1 && x->size() > 0 && x->size() <= kMostNumbers,
                                 "variable '", x->symbol()->name(),
                                 "' must hold a few numbers, and a known count of them");
  Tensors numbers;
  for (int64_t i = 0; i < x->size(); ++i) numbers.push_back(getitem(*x, {i}));
  return numbers;
}

}  // namespace umiak::python
