#include "bindings/tensor/subscript.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/errors.h"
#include "bindings/tensor/numpy.h"
#include "umiak/ops/indexing/index.h"

namespace umiak::python {
namespace {

Bound parse_bound(PyObject* value) {
  if (value == Py_None) return {};
  if (const Tensor* tensor = as_tensor(value)) return *tensor;
  Check{"index"}.type(PyIndex_Check(value) != 0, "a slice bound must be an integer, got ",
                      Py_TYPE(value)->tp_name);
  // Like Python's own slices, this clamps what does not fit.
  const int64_t bound = PyNumber_AsSsize_t(value, nullptr);
  if (bound == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return bound;
}

IndexItem parse_item(nb::handle item) {
  PyObject* object = item.ptr();
  if (PySlice_Check(object)) {
    const auto* slice = reinterpret_cast<PySliceObject*>(object);
    return Slice{parse_bound(slice->start), parse_bound(slice->stop), parse_bound(slice->step)};
  }
  if (object == Py_None) return NewAxis{};
  if (object == Py_Ellipsis) return Ellipsis{};
  if (const Tensor* tensor = as_tensor(item)) return *tensor;
  if (const std::optional<Scalar> number = as_scalar(item)) {
    if (is_integer(number->dtype())) return number->integer();
    if (number->dtype() == DType::Bool) return to_tensor(item);
  }
  if (is_numpy_array(item)) return to_tensor(item);
  if (is_sequence(item) || PyRange_Check(object)) {
    const nb::list list(item);
    return list.empty() ? to_tensor(list, DType::Int64) : to_tensor(list);
  }
  Check{"index"}.fail(ErrorKind::Value,
                      "needs integers, slices, None, an ellipsis, or lists, arrays or tensors of "
                      "integers or bools; got ",
                      Py_TYPE(object)->tp_name);
}

Index parse_index(nb::handle key) {
  if (!PyTuple_Check(key.ptr())) return {parse_item(key)};
  Index index;
  index.reserve(nb::len(key));
  for (const nb::handle item : nb::borrow<nb::tuple>(key)) index.push_back(parse_item(item));
  return index;
}

Operand parse_value(nb::handle value, const Tensor& target) {
  // An array converts straight to the target's dtype, so that float64 reaches it in one rounding.
  if (is_numpy_array(value)) return Tensor(from_numpy(value, target.dtype()));
  std::optional<Operand> operand = as_operand(value);
  if (!operand) {
    Check{"set_value"}.fail(ErrorKind::Type,
                            "Only support to assign an integer, float, numpy.ndarray or "
                            "paddle.Tensor, got ",
                            Py_TYPE(value.ptr())->tp_name);
  }
  return *std::move(operand);
}

/// Assigns a plain number to one element named by plain integers, if that is what was asked for.
bool assign_element(const Tensor& target, PyObject* key, PyObject* value) {
  if (!PyFloat_CheckExact(value) && !PyLong_CheckExact(value)) return false;
  const std::span<PyObject* const> items =
      PyTuple_CheckExact(key) ? std::span(&PyTuple_GET_ITEM(key, 0), PyTuple_GET_SIZE(key))
                              : std::span(&key, 1);
  if (std::ssize(items) != target.rank()) return false;
  std::array<int64_t, kMaxRank> position;
  for (size_t axis = 0; axis < items.size(); ++axis) {
    if (!PyLong_CheckExact(items[axis])) return false;
    int overflow = 0;
    position[axis] = PyLong_AsLongLongAndOverflow(items[axis], &overflow);
    if (overflow != 0) return false;
  }
  set_element(target, {position.data(), items.size()}, *as_scalar(value));
  return true;
}

std::vector<Bound> parse_bounds(nb::handle bounds, const Argument& argument) {
  if (is_numpy_array(bounds)) return parse_bounds(bounds.attr("tolist")(), argument);
  std::vector<Bound> parsed;
  const Tensor* tensor = as_tensor(bounds);
  if (!is_sequence(bounds) && (tensor == nullptr || tensor->rank() != 1)) {
    argument.refuse(bounds, "a list, or a tensor of rank 1");
  }
  for (const nb::handle bound : bounds) parsed.push_back(parse_bound(bound.ptr()));
  return parsed;
}

const Family kSlices([](Api& api) {
  api.method("slice(input, axes, starts, ends)", "Returns a view of a range on each of `axes`.",
             [](const Tensor& x, const Dims& axes, nb::handle starts, nb::handle ends) {
               return strided_slice(x, axes, parse_bounds(starts, {"slice", "starts"}),
                                    parse_bounds(ends, {"slice", "ends"}),
                                    std::vector<Bound>(static_cast<size_t>(axes.rank())));
             });
  api.method("strided_slice(x, axes, starts, ends, strides, name=None)",
             "Returns a view of a range with a step on each of `axes`.",
             [](const Tensor& x, const Dims& axes, nb::handle starts, nb::handle ends,
                nb::handle strides) {
               return strided_slice(x, axes, parse_bounds(starts, {"strided_slice", "starts"}),
                                    parse_bounds(ends, {"strided_slice", "ends"}),
                                    parse_bounds(strides, {"strided_slice", "strides"}));
             });
  api.member("__reversed__(self)", "Returns an iterator over the first axis, from its end.",
             [](nb::handle self) {
               const nb::module_ builtins = nb::module_::import_("builtins");
               const nb::object positions =
                   builtins.attr("reversed")(builtins.attr("range")(nb::len(self)));
               return builtins.attr("map")(self.attr("__getitem__"), positions);
             });
  api.internal("setitem(x, index, value)", "Returns a copy of `x` in which `x[index]` is `value`.",
               [](const Tensor& x, nb::handle index, nb::handle value) {
                 return with_item(x, parse_index(index), parse_value(value, x));
               });
});

}  // namespace

PyObject* get_subscript(PyObject* self, PyObject* key) noexcept {
  return guarded([&] {
    const Tensor& x = *as_tensor(self);
    const PlaceGuard here(x.place());
    return to_python(getitem(x, parse_index(key)));
  });
}

int set_subscript(PyObject* self, PyObject* key, PyObject* value) noexcept {
  try {
    Check{"set_value"}.type(value != nullptr, "a tensor's elements cannot be deleted");
    const Tensor& target = *as_tensor(self);
    if (!assign_element(target, key, value)) {
      const PlaceGuard here(target.place());
      setitem(target, parse_index(key), parse_value(value, target));
    }
    return 0;
  } catch (...) {
    set_python_error(std::current_exception());
    return -1;
  }
}

}  // namespace umiak::python
