// Exchange with NumPy, which is imported only when an array is first made or met.

#include "bindings/tensor/numpy.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <nanobind/ndarray.h>

#include "bindings/machinery/api.h"
#include "bindings/tensor/dlpack.h"
#include "umiak/dispatch/mode.h"
#include "umiak/kernels/backend.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::python {
namespace {

nb::module_ numpy() { return nb::module_::import_("numpy"); }

bool inherits(nb::handle value, std::string_view type_name) {
  for (const PyTypeObject* type = Py_TYPE(value.ptr()); type != nullptr; type = type->tp_base) {
    if (type->tp_name == type_name) return true;
  }
  return false;
}

/// Whether the first thing in nested lists is a tensor.
bool holds_tensors(nb::handle data) {
  nb::object item = nb::borrow(data);
  for (int depth = 0; depth <= kMaxRank && is_sequence(item) && nb::len(item) > 0; ++depth) {
    item = item[0];
  }
  return as_tensor(item) != nullptr;
}

/// The first variable of a program in nested lists, or null.
const Tensor* find_symbol(nb::handle data, int depth = 0) {
  if (const Tensor* tensor = as_tensor(data)) return tensor->is_symbol() ? tensor : nullptr;
  if (depth == kMaxRank || !is_sequence(data)) return nullptr;
  for (const nb::handle item : data) {
    if (const Tensor* symbol = find_symbol(item, depth + 1)) return symbol;
  }
  return nullptr;
}

/// The dtype in which `dtype` meets the numbers and tensors of nested lists.
DType widened(DType dtype, nb::handle data, int depth = 0) {
  if (const Tensor* tensor = as_tensor(data)) return promote_types(dtype, tensor->dtype());
  if (const std::optional<Scalar> number = as_scalar(data)) {
    return kind_of(number->dtype()) > kind_of(dtype) ? number->natural_dtype() : dtype;
  }
  if (depth == kMaxRank || !is_sequence(data)) return dtype;
  for (const nb::handle item : data) dtype = widened(dtype, item, depth + 1);
  return dtype;
}

Tensor stack_items(nb::handle data, DType dtype) {
  Tensors items;
  for (const nb::handle item : data) items.push_back(to_tensor(item, dtype));
  return stack(items, 0);
}

Tensor from_nested_lists(nb::handle data, std::optional<DType> dtype) {
  if (const Tensor* symbol = mode().recorder != nullptr ? find_symbol(data) : nullptr) {
    return stack_items(data, dtype.value_or(widened(symbol->dtype(), data)));
  }
  const nb::object array = numpy().attr("array")(data);
  if (dtype || holds_tensors(data)) return Tensor(from_numpy(array, dtype, default_place()));
  // Python's numbers have no width of their own, and NumPy gives them the widest.
  const nb::object kind = array.attr("dtype").attr("char");
  if (kind.equal(nb::str("d"))) dtype = default_dtype();
  if (kind.equal(nb::str("D"))) dtype = Scalar::complex(0, 0).natural_dtype();
  return Tensor(from_numpy(array, dtype, default_place()));
}

nb::object as_array(const Tensor& self, nb::handle dtype, std::optional<bool> copy) {
  Check{"__array__"}.value(copy.value_or(true), "a tensor becomes a NumPy array only by copying");
  if (as_tensor(dtype) != nullptr || is_sequence(dtype)) {
    Argument{"__array__", "dtype"}.refuse(dtype, "a dtype");
  }
  const nb::object array = to_numpy(self.array());
  return dtype.is_none() ? array : array.attr("astype")(dtype, nb::arg("copy") = false);
}

const Family kNumpy([](Api& api) {
  api.function("to_tensor(data, dtype=None, place=None, stop_gradient=True)",
               "Returns a new tensor that holds a copy of a number, list, array or tensor.",
               [](nb::handle data, std::optional<DType> dtype, std::optional<Place> place,
                  bool stop_gradient) {
                 const PlaceGuard there(place.value_or(process_place()));
                 Tensor tensor = in_this_mode(to_tensor(data, dtype));
                 tensor.set_stop_gradient(stop_gradient);
                 return tensor;
               });
  api.member("numpy(self, set_to_1d=False)",
             "Returns a copy as a NumPy array; bfloat16 as its bits in uint16. As in Paddle 3, "
             "rank 0 stays, whatever the flag says.",
             [](const Tensor& self, bool /*set_to_1d*/) { return to_numpy(self.array()); });
  api.member("__array__(self, dtype=None, copy=None)", "Returns a copy as a NumPy array.",
             as_array);
  api.method("tolist(x)", "Returns the elements as nested lists.", [](const Tensor& x) {
    return to_numpy(on_host(x.array(), compute_dtype(x.dtype()))).attr("tolist")();
  });
  // NumPy then leaves `array + tensor` to the tensor.
  api.tensor_class().attr("__array_priority__") = 100.0;
});

}  // namespace

bool is_numpy_array(nb::handle value) { return inherits(value, "numpy.ndarray"); }
bool is_numpy_scalar(nb::handle value) { return inherits(value, "numpy.generic"); }

// NumPy tries `__index__` on whatever is not its own array, and has no protocol to opt out. It
// reads the call stack in the same way to find its own temporaries.
bool numpy_asks_for_index() {
  std::array<void*, 24> frames{};
  const auto count = static_cast<size_t>(backtrace(frames.data(), frames.size()));
  Dl_info frame{};
  for (size_t i = 0; i + 1 < count; ++i) {
    if (dladdr(frames[i], &frame) == 0 || frame.dli_sname == nullptr) continue;
    if (std::string_view(frame.dli_sname) != "PyNumber_Index") continue;
    return dladdr(frames[i + 1], &frame) != 0 &&
           std::string_view(frame.dli_fname).find("_multiarray_umath") != std::string_view::npos;
  }
  return false;
}

Array from_numpy(nb::handle value, std::optional<DType> dtype, Place place) {
  const Check check{"to_tensor"};
  const nb::object type = value.attr("dtype");
  nb::ndarray<nb::ro> view;
  if (!nb::cast<bool>(value.attr("flags").attr("aligned")) || !nb::try_cast(value, view, false)) {
    const auto kind = from_python<std::string>(nb::object(type.attr("kind")), {});
    check.type(kind.find_first_of("biufc") == 0, "needs numbers, got an array of ",
               nb::str(type).c_str());
    const nb::object native = value.attr("astype")(type.attr("newbyteorder")("="));
    check.type(nb::try_cast(native, view, false), nb::str(type).c_str(), " is not supported");
  }
  const std::optional<DType> own =
      view.dtype() == nb::dtype<uint16_t>() ? DType::BFloat16 : dtype_from_dlpack(view.dtype());
  if (!own) {
    check.type(dtype.has_value(), nb::str(type).c_str(), " is not supported; name another dtype");
    return from_numpy(value.attr("astype")(is_inexact(*dtype) ? "float64" : "int64"), dtype, place);
  }
  if (own == DType::BFloat16 && dtype && dtype != own) {
    // Asked for another dtype, uint16 holds numbers and not the bits of bfloat16.
    return from_numpy(value.attr("astype")("int32"), dtype, place);
  }
  // NumPy takes any byte but 0 for true, as in a PIL image of mode "1". Kernels count on 1.
  const Array borrowed =
      own == DType::Bool
          ? backend_for({}).copy_of(borrow_array(view, DType::UInt8, nullptr), DType::Bool)
          : borrow_array(view, *own, nullptr);
  const bool is_still_numpys = own != DType::Bool;
  if (place.is_cpu() && is_still_numpys)
    return backend_for({}).copy_of(borrowed, dtype.value_or(*own));
  return to_place(on_host(borrowed, dtype.value_or(*own)), place);
}

nb::object as_numpy(const Array& array) {
  const nb::dlpack::dtype dtype =
      array.dtype() == DType::BFloat16 ? nb::dtype<uint16_t>() : dtype_to_dlpack(array.dtype());
  return nb::cast(share_array<nb::numpy>(to_place(array, {}), dtype));
}

nb::object to_numpy(const Array& array) {
  return as_numpy(array.place().is_cpu() ? backend_for({}).copy_of(array) : array);
}

Tensor in_this_mode(const Tensor& tensor) {
  return mode().recorder != nullptr && !tensor.is_symbol() ? clone(tensor) : tensor;
}

Tensor to_tensor(nb::handle data, std::optional<DType> dtype) {
  if (const Tensor* tensor = as_tensor(data)) {
    const NoGrad no_grad;
    const Tensor converted = cast(*tensor, dtype.value_or(tensor->dtype()));
    const bool stays = tensor->is_symbol() || tensor->place() == default_place();
    return stays ? clone(converted) : to_place(converted, default_place());
  }
  if (is_numpy_array(data)) return Tensor(from_numpy(data, dtype, default_place()));
  if (is_numpy_scalar(data))
    return Tensor(from_numpy(numpy().attr("array")(data), dtype, default_place()));
  if (const std::optional<Scalar> number = as_scalar(data)) {
    return full({{}, dtype.value_or(number->natural_dtype())}, *number);
  }
  if (!is_sequence(data)) {
    Argument{"to_tensor", "data"}.refuse(data, "a number, list, tuple, NumPy array or Tensor");
  }
  return from_nested_lists(data, dtype);
}

}  // namespace umiak::python
