#include "bindings/machinery/autocast.h"

#include "bindings/machinery/api.h"
#include "umiak/ops/elementwise/elementwise.h"

namespace umiak::python {
namespace {

/// An owned dict. For a function's name it gives the dtype of the
/// operands, or None for float32 if any of them is.
constinit thread_local PyObject* plan = nullptr;

/// While the current device is a GPU, tensors on the CPU keep their dtype.
bool is_mixable(const Tensor& x) {
  return compute_dtype(x.dtype()) == DType::Float32 && !x.is_sparse() &&
         (x.is_symbol() || x.place().is_gpu() || !process_place().is_gpu());
}

nb::object cast_all(nb::handle operand, DType dtype) {
  if (const Tensor* x = as_tensor(operand)) {
    return is_mixable(*x) && x->dtype() != dtype ? to_python(cast(*x, dtype)) : nb::borrow(operand);
  }
  if (!is_sequence(operand)) return nb::borrow(operand);
  nb::list items;
  for (const nb::handle item : operand) {
    items.append(as_tensor(item) != nullptr ? cast_all(item, dtype) : nb::borrow(item));
  }
  return items;
}

const Family kAutocast([](Api& api) {
  api.internal("swap_autocast_plan(plan)",
               "Sets this thread's casts by function, or None, and returns those before.",
               [](nb::handle next) {
                 Check{"swap_autocast_plan"}.type(next.is_none() || PyDict_Check(next.ptr()),
                                                  "needs a dict or None");
                 autocast_was_used |= !next.is_none();
                 PyObject* before =
                     std::exchange(plan, next.is_none() ? nullptr : next.inc_ref().ptr());
                 return before != nullptr ? nb::steal(before) : nb::object(nb::none());
               });
});

}  // namespace

bool is_autocasting() { return plan != nullptr; }

nb::object autocast(std::string_view function, std::span<PyObject** const> operands) {
  const nb::handle choice = PyDict_GetItem(plan, Convert<std::string>::to(function).ptr());
  if (!choice.is_valid()) return {};
  bool has_float32 = false;
  for (PyObject** operand : operands) {
    for_tensors(*operand, [&](const Tensor& x) {
      has_float32 = has_float32 || (x.dtype() == DType::Float32 && x.rank() > 0);
    });
  }
  if (choice.is_none() && !has_float32) return {};
  const DType dtype = choice.is_none() ? DType::Float32 : from_python<DType>(choice, {function});
  nb::list casts;
  for (PyObject** operand : operands) {
    const nb::object converted = cast_all(*operand, dtype);
    casts.append(converted);
    *operand = converted.ptr();
  }
  return casts;
}

}  // namespace umiak::python
