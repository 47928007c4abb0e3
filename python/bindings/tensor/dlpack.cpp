#include "bindings/tensor/dlpack.h"

#include "bindings/machinery/api.h"
#include "umiak/core/gpu.h"
#include "umiak/dispatch/mode.h"
#include "umiak/kernels/backend.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/reduction/reduction.h"

namespace umiak::python {
namespace {

using Code = nb::dlpack::dtype_code;

Code dlpack_code(DType dtype) {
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

/// DLPack's number for CUDA's default stream. CUDA takes it as well as 0.
constexpr intptr_t kDefaultStream = 1;

/// The source's capsule, if it makes any. On a GPU, its own work is then ordered before umiak's.
/// nanobind would ask too, but would get round a refusal by other means.
nb::object ready_for_use(nb::handle source) {
  if (!nb::hasattr(source, "__dlpack__")) return nb::borrow(source);
  nb::dict options;
  if (nb::hasattr(source, "__dlpack_device__") &&
      source.attr("__dlpack_device__")()[0].equal(nb::int_(nb::device::cuda::value))) {
    options["stream"] = std::max(gpu().handle_of(gpu().current_stream()), kDefaultStream);
  }
  try {
    return source.attr("__dlpack__")(nb::arg("max_version") = nb::make_tuple(1, 0), **options);
  } catch (const nb::python_error& error) {
    // This is how the protocol tells a producer from before version 1.
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return source.attr("__dlpack__")(**options);
}

/// Tells the consumer that the memory is its own, if the capsule is of a version that can.
void mark_as_copy(nb::handle capsule) {
  struct Versioned {
    std::array<uint32_t, 2> version;
    void* context;
    void (*deleter)(Versioned*);
    uint64_t flags;
  };
  constexpr const char* kName = "dltensor_versioned";
  constexpr uint64_t kIsCopied = 2;
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return;
  static_cast<Versioned*>(PyCapsule_GetPointer(capsule.ptr(), kName))->flags |= kIsCopied;
}

nb::object capsule_of(const Tensor& self, nb::handle stream, nb::handle max_version,
                      nb::handle device, std::optional<bool> copy) {
  if (!self.place().is_cpu() && device.equal(nb::make_tuple(nb::device::cpu::value, 0))) {
    if (!copy.value_or(true)) {
      PyErr_SetString(PyExc_BufferError, "memory on a GPU can only be copied to the CPU");
      throw nb::python_error();
    }
    const NoGrad no_grad;
    return capsule_of(to_place(self, {}), nb::none(), max_version, device, true);
  }
  const nb::object exported = exporter(self, copy.value_or(false));
  if (self.place().is_gpu()) {
    // A stream of -1 asks for no ordering.
    const int64_t theirs =
        stream.is_none() ? kDefaultStream : from_python<int64_t>(stream, {"__dlpack__", "stream"});
    if (theirs >= 0) gpu().hand_over(theirs);
    stream = nb::none();
  }
  nb::object capsule =
      exported.attr("__dlpack__")(nb::arg("stream") = stream, nb::arg("max_version") = max_version,
                                  nb::arg("dl_device") = device);
  if (copy.value_or(false)) mark_as_copy(capsule);
  return capsule;
}

Tensor from_dlpack(nb::handle given, std::optional<Place> device, std::optional<bool> copy) {
  const Check check{"from_dlpack"};
  const Tensor* own = as_tensor(given);
  // On the same storage, so that a write to either spares what a backward pass will read.
  if (own != nullptr && own->is_dense() && !copy.value_or(false) &&
      device.value_or(own->place()) == own->place()) {
    return Tensor(own->array());
  }
  const nb::object source = ready_for_use(given);
  nb::ndarray<> writable;
  nb::ndarray<nb::ro> view;
  const bool may_write = nb::try_cast(source, writable, false);
  if (may_write) {
    view = nb::ndarray<nb::ro>(writable);
  } else if (!nb::try_cast(source, view, false)) {
    Argument{check.op, "dlpack"}.refuse(source, "an unused capsule or an object with __dlpack__");
  }
  const bool on_gpu = view.device_type() == nb::device::cuda::value;
  check.value(on_gpu || view.device_type() == nb::device::cpu::value ||
                  view.device_type() == nb::device::cuda_host::value,
              "needs memory on the CPU or an NVIDIA GPU");
  const std::optional<DType> dtype = dtype_from_dlpack(view.dtype());
  if (!dtype)
    check.fail(ErrorKind::Type,
               "the source's dtype is not supported; of unsigned integers, only uint8 is");
  check.value(
      reinterpret_cast<uintptr_t>(view.data()) % item_size(on_gpu ? *dtype : real_dtype(*dtype)) ==
          0,
      "the source's memory is not aligned");

  const Array array = borrow_array(view, *dtype, std::make_shared<nb::ndarray<nb::ro>>(view));
  if (on_gpu) {
    require_backend(array.place());
    gpu().claim(array.place());
  }
  if (dtype == DType::Bool) {
    const Tensor bytes(borrow_array(view, DType::UInt8, nullptr));
    if (any(greater_than(bytes, 1)).item().integer() != 0) {
      check.value(copy.value_or(true), "bools other than the bytes 0 and 1 can only be copied");
      return to_place(cast(bytes, DType::Bool), device.value_or(array.place()));
    }
  }
  if (device && *device != array.place()) {
    check.value(copy.value_or(true), "memory on ", array.place(), " can only be copied to ",
                *device);
    return Tensor(to_place(array, *device));
  }
  check.value(may_write || copy.value_or(true), "read-only memory can only be copied");
  return Tensor(!may_write || copy.value_or(false) ? backend_for(array.place()).copy_of(array)
                                                   : array);
}

const Family kDlpack([](Api& api) {
  api.function("from_dlpack(dlpack, *, device=None, copy=None)",
               "Returns a tensor on another library's memory; read-only memory is copied.",
               from_dlpack);
  api.function(
      "to_dlpack(x)", "Returns a DLPack capsule that shares the tensor's memory.",
      [](const Tensor& x) { return capsule_of(x, nb::none(), nb::none(), nb::none(), {}); });
  api.member("__dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None)",
             "Returns a DLPack capsule.", capsule_of);
  api.member(
      "__dlpack_device__(self)", "Returns DLPack's device type and number.",
      [](const Tensor& self) {
        // Asking shares nothing, so the storage is not marked as exported.
        Check{"__dlpack_device__"}.type(!self.is_sparse(),
                                        "needs a dense tensor, got SelectedRows");
        return nb::cast(share_array<nb::array_api>(self.array(), dtype_to_dlpack(self.dtype())))
            .attr("__dlpack_device__")();
      });
});

}  // namespace

nb::dlpack::dtype dtype_to_dlpack(DType dtype) {
  return {static_cast<uint8_t>(dlpack_code(dtype)), static_cast<uint8_t>(item_size(dtype) * 8), 1};
}

std::optional<DType> dtype_from_dlpack(nb::dlpack::dtype dtype) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (dtype_to_dlpack(static_cast<DType>(i)) == dtype) return static_cast<DType>(i);
  }
  return std::nullopt;
}

Array borrow_array(const nb::ndarray<nb::ro>& view, DType dtype, std::shared_ptr<void> owner) {
  auto* data = static_cast<std::byte*>(const_cast<void*>(view.data()));
  const Place place = view.device_type() == nb::device::cuda::value
                          ? Place{Device::Gpu, static_cast<int16_t>(view.device_id())}
                          : Place{};
  return {std::make_shared<Storage>(data, place, std::move(owner)),
          data,
          {Shape(std::span(view.shape_ptr(), view.ndim())), dtype},
          Dims(std::span(view.stride_ptr(), view.ndim()))};
}

}  // namespace umiak::python
