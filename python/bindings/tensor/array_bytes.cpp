#include "bindings/tensor/array_bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "bindings/machinery/api.h"

namespace umiak::python {
namespace {

constexpr int64_t kPiece = int64_t{4} << 20;

int lend(PyObject* self, Py_buffer* view, int flags) {
  const Array& bytes = nb::inst_ptr<ArrayBytes>(self)->bytes;
  return PyBuffer_FillInfo(view, self, bytes.data(), bytes.size(), 0, flags);
}

ArrayBytes* bytes_of(nb::handle array) {
  const nb::object base = array.attr("base");
  return nb::isinstance<ArrayBytes>(base) ? nb::inst_ptr<ArrayBytes>(base) : nullptr;
}

/// The same, if this array alone reaches them. The caller becomes their second holder.
const Array* claim(nb::handle array) {
  ArrayBytes* const held = bytes_of(array);
  if (held == nullptr || std::exchange(held->is_shared, true)) return nullptr;
  const nb::object base = array.attr("base");
  return Py_REFCNT(base.ptr()) == 2 ? &held->bytes : nullptr;
}

std::optional<Tensor> adopt(nb::handle array, DType dtype) {
  const Array* const bytes = claim(array);
  if (bytes == nullptr) return std::nullopt;
  const Spec spec{from_python<Dims>(nb::object(array.attr("shape")), {"load", "shape"}), dtype};
  Check{"load"}.value(element_count(spec.shape) * item_size(dtype) == bytes->size(),
                      "an array does not fill its bytes");
  if (dtype == DType::Bool) {
    // NumPy takes any byte but 0 for true. Kernels count on 1.
    for (uint8_t& byte : std::span(bytes->data<uint8_t>(), bytes->size())) byte = byte != 0;
  }
  return Tensor(Array(bytes->storage(), bytes->data(), spec, contiguous_strides(spec.shape)));
}

/// Returns the whole pages of a range to the system.
void discard(std::byte* data, int64_t size) {
  const auto page = static_cast<uintptr_t>(getpagesize());
  const auto address = reinterpret_cast<uintptr_t>(data);
  const uintptr_t first = (address + page - 1) / page * page;
  const uintptr_t last = (address + static_cast<uintptr_t>(size)) / page * page;
  if (first < last) madvise(data + (first - address), last - first, MADV_DONTNEED);
}

nb::object join(nb::handle arrays) {
  std::vector<const Array*> parts;
  int64_t size = 0;
  for (const nb::handle array : arrays) {
    parts.push_back(claim(array));
    size += nb::cast<int64_t>(array.attr("nbytes"));
  }
  const Array joined(Spec{{size}, DType::UInt8}, Place());
  std::byte* next = joined.data();
  for (auto part = parts.begin(); const nb::handle array : arrays) {
    const Array* const own = *part++;
    if (own == nullptr) {
      const auto copy = nb::cast<nb::bytes>(array.attr("tobytes")());
      next = std::copy_n(static_cast<const std::byte*>(copy.data()), copy.size(), next);
      continue;
    }
    for (int64_t done = 0; done < own->size(); done += kPiece) {
      const int64_t count = std::min(kPiece, own->size() - done);
      next = std::copy_n(own->data() + done, count, next);
      discard(own->data() + done, count);
    }
  }
  return nb::cast(ArrayBytes{joined});
}

const Family kArrayBytes([](Api& api) {
  static const std::array<PyType_Slot, 2> slots{{{Py_bf_getbuffer, reinterpret_cast<void*>(lend)}}};
  const nb::class_<ArrayBytes> type(api.module(), "ArrayBytes", "The elements of a pickled array.",
                                    nb::type_slots(slots.data()));
  api.internal("adopt_array(array, as_type)",
               "Returns a tensor on the memory of a row-major array that was unpickled, or None "
               "if that needs a copy.",
               adopt);
  api.internal("join_arrays(arrays)",
               "Returns the bytes of flat arrays that were unpickled, and empties those.", join);
});

}  // namespace

void note_shared(nb::handle value) {
  if (PyUnicode_CheckExact(value.ptr()) || !is_numpy_array(value)) return;
  if (ArrayBytes* const held = bytes_of(value)) held->is_shared = true;
}

}  // namespace umiak::python
