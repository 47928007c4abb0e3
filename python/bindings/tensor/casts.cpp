// A tensor's value on another device, in another dtype or without its history.

#include "bindings/machinery/api.h"
#include "bindings/machinery/loose.h"
#include "bindings/machinery/results.h"
#include "bindings/tensor/memory.h"
#include "umiak/autograd/sink.h"
#include "umiak/core/gpu.h"
#include "umiak/dispatch/mode.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/complex.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak::python {
namespace {

bool names_a_place(nb::handle value) {
  if (!PyUnicode_Check(value.ptr())) return nb::isinstance<Place>(value);
  const std::string name = lower_case(from_python<std::string>(value, {"to", "device"}));
  return name == "cpu" || name.starts_with("gpu") || name.starts_with("cuda") ||
         name.starts_with("xpu") || name.find(':') != std::string::npos;
}

/// Whatever `blocking` says, the source may be changed and the result read on return.
Tensor convert(const Tensor& self, nb::handle args, std::optional<Place> device,
               nb::handle given_dtype, const std::optional<Tensor>& other,
               std::optional<bool> /*blocking*/, std::optional<bool> /*non_blocking*/, bool copy) {
  std::optional<DType> dtype;
  // As in Paddle, a dtype that is given by name always makes a copy.
  const auto name_dtype = [&](nb::handle value) {
    dtype = from_python<DType>(value, {"to", "dtype"});
    copy = copy || PyUnicode_Check(value.ptr());
  };
  if (!given_dtype.is_none()) name_dtype(given_dtype);
  const auto follow = [&](const Tensor& model) {
    dtype = model.dtype();
    if (!model.is_symbol()) device = model.place();
  };
  if (other) follow(*other);
  for (const nb::handle value : args) {
    if (const Tensor* model = as_tensor(value)) {
      follow(*model);
    } else if (names_a_place(value)) {
      device = from_python<Place>(value, {"to", "device"});
    } else if (!value.is_none() && !PyBool_Check(value.ptr())) {
      name_dtype(value);
    }
  }
  const Tensor result =
      cast(placed(self, device.value_or(self.place())), dtype.value_or(self.dtype()));
  return copy && result.is(self) ? clone(self) : result;
}

void set_data(const Tensor& self, const Tensor& value) {
  Check{"data"}.type((self.is_dense() || !is_initialized(self)) && value.is_dense(),
                     "needs dense tensors that have values");
  if (self.shape() != value.shape()) clear_grad(self, false);
  const ModeGuard at_once({.grad_enabled = false});
  replace_value(self, value);
}

/// A real tensor has no parts to view.
template <int64_t kPart>
Tensor part_of(const Tensor& x) {
  if (is_complex(x.dtype())) return getitem(as_real(x), {Ellipsis{}, kPart});
  return kPart == 0 ? x : imag(x);
}

const Family kConversion([](Api& api) {
  api.member(
      "to(self, *args, device=None, dtype=None, other=None, blocking=None, non_blocking=None, "
      "copy=False)",
      "Returns it on a device, in a dtype, or as another tensor is.", convert);
  api.member("cpu(self)", "Returns it on the CPU.",
             [](const Tensor& self) { return placed(self, {}); });
  api.member("_copy_to(self, place, blocking=True)", "Returns a copy there, without a history.",
             [](const Tensor& self, Place place, bool /*blocking*/) {
               const Tensor value = self.detach();
               return self.place() == place ? clone(value) : placed(value, place);
             });
  api.member("cuda(self, device_id=None, blocking=True)",
             "Returns it on a GPU: by default its own, or else the current one.",
             [](const Tensor& self, std::optional<int64_t> id, bool /*blocking*/) {
               const Place own = self.place().is_gpu() ? self.place() : own_gpu();
               const int64_t index = std::clamp<int64_t>(id.value_or(own.index), -1, INT16_MAX);
               const Place place{Device::Gpu, static_cast<int16_t>(index)};
               require_backend(place);
               return placed(self, place);
             });
  api.member("pin_memory(self, blocking=True)",
             "Returns it in host memory that a GPU can copy directly.",
             [](const Tensor& self, bool /*blocking*/) { return placed(self, {Device::Pinned}); });
  api.property(
      "data", "Its memory without its history. Assigning replaces the memory.",
      [](const Tensor& self) { return self.detach(); }, set_data);
  api.member("detach_(self)", "Cuts it off from its history, and returns it.",
             [](const Tensor& self) { return (self.rebind(self.detach()), self); });
  api.method("as_complex(x, name=None)",
             "Returns the complex numbers whose parts lie on a last axis of size 2: a view where "
             "strides allow.",
             as_complex);
  api.method("as_real(x, name=None)",
             "Returns a view of the parts of complex numbers, on a new last axis.", as_real);
  api.method("real(x, name=None)", "Returns a view of the real part of each element.", part_of<0>);
  api.method("imag(x, name=None)", "Returns a view of the imaginary part of each element.",
             part_of<1>);
  api.method("cast(x, dtype)", "Returns a copy in the given dtype.",
             [](const Tensor& x, DType dtype) {
               return x.dtype() == dtype ? with_rows_of(x, clone(values_of(x))) : cast(x, dtype);
             });
  api.member("astype(x, dtype)", "Returns `x` if it has this dtype, and otherwise a copy that has.",
             cast);
});

}  // namespace
}  // namespace umiak::python
