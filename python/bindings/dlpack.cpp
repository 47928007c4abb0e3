#include "bindings/dlpack.h"

#include "bindings/api.h"
#include "umiak/kernels/backend.h"

namespace umiak::python {
namespace {

using Code = nb::dlpack::dtype_code;

Code code_of(DType dtype) {
  if (dtype == DType::Bool) return Code::Bool;
  if (dtype == DType::UInt8) return Code::UInt;
  if (dtype == DType::BFloat16) return Code::Bfloat;
  if (is_integer(dtype)) return Code::Int;
  return is_complex(dtype) ? Code::Complex : Code::Float;
}

/// An object that speaks the DLPack protocol for the tensor's memory.
nb::object exporter(const Tensor& tensor, bool copy = false) {
  Check{"to_dlpack"}.type(!tensor.is_sparse(), "needs a dense tensor, got SelectedRows");
  const Array array = copy ? backend_for(tensor.place()).copy_of(tensor.array()) : tensor.array();
  Tensor(array).prepare_write();
  array.storage()->set_exported();
  return nb::cast(share_array<nb::array_api>(array, dtype_to_dlpack(array.dtype())));
}

Tensor from_dlpack(nb::handle source, std::optional<Place> /*device*/, std::optional<bool> copy) {
  const Check check{"from_dlpack"};
  nb::ndarray<> writable;
  nb::ndarray<nb::ro> view;
  const bool may_write = nb::try_cast(source, writable, false);
  if (may_write) {
    view = nb::ndarray<nb::ro>(writable);
  } else if (!nb::try_cast(source, view, false)) {
    Argument{check.op, "dlpack"}.refuse(source, "an unused capsule or an object with __dlpack__");
  }
  check.value(view.device_type() == nb::device::cpu::value, "needs memory on the CPU");
  const std::optional<DType> dtype = dtype_from_dlpack(view.dtype());
  if (!dtype) check.fail(ErrorKind::Type, "the source's dtype is not supported");
  check.value(reinterpret_cast<uintptr_t>(view.data()) % item_size(real_dtype(*dtype)) == 0,
              "the source's memory is not aligned");

  const Array array = borrow_array(view, *dtype, std::make_shared<nb::ndarray<nb::ro>>(view));
  check.value(may_write || copy.value_or(true), "read-only memory can only be copied");
  return Tensor(!may_write || copy.value_or(false) ? backend_for({}).copy_of(array) : array);
}

const Family kDlpack([](Api& api) {
  api.function("from_dlpack(dlpack, *, device=None, copy=None)",
               "Returns a tensor on another library's memory; read-only memory is copied.",
               from_dlpack);
  api.function("to_dlpack(x)", "Returns a DLPack capsule that shares the tensor's memory.",
               [](const Tensor& x) { return exporter(x).attr("__dlpack__")(); });
  api.member("__dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None)",
             "Returns a DLPack capsule.",
             [](const Tensor& self, nb::handle stream, nb::handle max_version, nb::handle device,
                std::optional<bool> copy) {
               return exporter(self, copy.value_or(false))
                   .attr("__dlpack__")(nb::arg("stream") = stream,
                                       nb::arg("max_version") = max_version,
                                       nb::arg("dl_device") = device);
             });
  api.member("__dlpack_device__(self)", "Returns DLPack's device type and number.",
             [](const Tensor& self) { return exporter(self).attr("__dlpack_device__")(); });
});

}  // namespace

nb::dlpack::dtype dtype_to_dlpack(DType dtype) {
  return {static_cast<uint8_t>(code_of(dtype)), static_cast<uint8_t>(item_size(dtype) * 8), 1};
}

std::optional<DType> dtype_from_dlpack(nb::dlpack::dtype dtype) {
  if (dtype == nb::dtype<uint16_t>()) return DType::BFloat16;
  for (int i = 0; i < kDTypeCount; ++i) {
    if (dtype_to_dlpack(static_cast<DType>(i)) == dtype) return static_cast<DType>(i);
  }
  return std::nullopt;
}

Array borrow_array(const nb::ndarray<nb::ro>& view, DType dtype, std::shared_ptr<void> owner) {
  auto* data = static_cast<std::byte*>(const_cast<void*>(view.data()));
  return {std::make_shared<Storage>(data, Place{}, std::move(owner)),
          data,
          {Shape(std::span(view.shape_ptr(), view.ndim())), dtype},
          Dims(std::span(view.stride_ptr(), view.ndim()))};
}

}  // namespace umiak::python
