#include "bindings/tensor/place.h"

#include <charconv>
#include <sstream>

#include "bindings/machinery/api.h"
#include "bindings/machinery/loose.h"
#include "umiak/core/allocator.h"
#include "umiak/core/gpu.h"
#include "umiak/core/parallel.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/instruction_set.h"

namespace umiak::python {
namespace {

template <Device Kind>
struct PlaceOn : Place {
  explicit PlaceOn(int16_t id = 0) : Place{Kind, id} { require_backend(*this); }
};

/// Host memory for quick copies to a GPU.
struct PinnedPlace : Place {
  PinnedPlace() : Place{Device::Pinned} { require_backend(*this); }
};

std::string name_of(Place place) {
  std::ostringstream name;
  name << place;
  return name.str();
}

std::optional<Place> parse_place(std::string_view name) {
  if (name == "cpu") return Place{};
  if (name == "gpu_pinned") return Place{Device::Pinned};
  const std::string_view kind = name.substr(0, name.find(':'));
  if (kind != "gpu" && kind != "cuda" && kind != "xpu") return std::nullopt;
  Place place{kind == "xpu" ? Device::Xpu : Device::Gpu};
  if (kind == name) return place.is_gpu() ? own_gpu() : place;
  const std::string_view id = name.substr(kind.size() + 1);
  const auto [end, error] = std::from_chars(id.begin(), id.end(), place.index);
  if (error != std::errc{} || end != id.end() || place.index < 0) return std::nullopt;
  return place;
}

const Family kDevices([](Api& api) {
  api.internal("as_place(place)", "Returns the place for any way of naming one.",
               [](Place place) { return place; });
  api.function("get_device()", "Returns the name of the device on which new tensors are made.",
               [] { return name_of(process_place()); });
  api.function("set_device(device)", "Makes new tensors on `device`, and returns its place.",
               [](Place place) {
                 set_process_place(place);
                 return place;
               });
  api.function("get_num_threads()", "Returns how many threads a CPU kernel may use.",
               [] { return int64_t{thread_count()}; });
  api.function("set_num_threads(count)", "Sets how many threads a CPU kernel may use.",
               [](int64_t count) {
                 set_thread_count(static_cast<int>(std::clamp<int64_t>(count, INT_MIN, INT_MAX)));
               });
  api.internal("instruction_set()", "Returns which vector instructions the CPU's kernels use.",
               [] { return std::string(cpu::instruction_set()); });
  api.internal("cpu_has_bfloat16()",
               "Returns whether the CPU has instructions that multiply bfloat16.",
               cpu::has_bfloat16);
  api.internal("memory_stats()", "Returns byte counts of the host allocator's large blocks.", [] {
    const MemoryStats stats = host_memory_stats();
    nb::dict counts;
    counts["in_use"] = stats.in_use;
    counts["cached"] = stats.cached;
    counts["total_allocated"] = stats.total_allocated;
    return counts;
  });
  api.internal("release_cache()", "Returns cached host memory to the system.", release_host_cache);
});

}  // namespace

void define_places(nb::module_& module) {
  nb::class_<Place>(module, "Place", "Where a tensor's memory lies.")
      .def(
          "is_cpu_place", [](Place place) { return place.is_cpu(); },
          "Returns whether it is the CPU.")
      .def(
          "is_gpu_place", [](Place place) { return place.is_gpu(); },
          "Returns whether it is a GPU.")
      .def(
          "is_cuda_pinned_place", [](Place place) { return place.device == Device::Pinned; },
          "Returns whether it is pinned host memory.")
      .def(
          "gpu_device_id", [](Place place) { return place.index; }, "Returns the device's number.")
      .def(
          "get_device_id", [](Place place) { return place.index; }, "Returns the device's number.")
      .def(
          "is_xpu_place", [](Place place) { return place.device == Device::Xpu; },
          "Returns whether it is an XPU.")
      .def(
          "__eq__",
          [](Place place, nb::handle other) {
            return nb::isinstance<Place>(other) && nb::cast<Place>(other) == place;
          },
          nb::arg("other").none())
      .def("_equals", [](Place place, Place other) { return place == other; })
      .def("__hash__", [](Place place) { return place.index * 4 + static_cast<int>(place.device); })
      .def("__deepcopy__", [](nb::handle self, nb::handle /*memo*/) { return nb::borrow(self); })
      .def("__repr__",
           [](Place place) { return nb::str(("Place(" + name_of(place) + ")").c_str()); });
  nb::class_<PlaceOn<Device::Cpu>, Place>(module, "CPUPlace", "The CPU.").def(nb::init<>());
  nb::class_<PlaceOn<Device::Gpu>, Place>(module, "CUDAPlace", "A GPU, by its number.")
      .def(nb::init<int16_t>());
  nb::class_<PinnedPlace, Place>(module, "CUDAPinnedPlace",
                                 "Host memory that a GPU can copy directly.")
      .def(nb::init<>());
  nb::class_<PlaceOn<Device::Xpu>, Place>(module, "XPUPlace", "An XPU, where no tensor can go.")
      .def(nb::init<int16_t>());
}

Place Convert<Place>::from(nb::handle value, const Argument& argument) {
  if (nb::isinstance<Place>(value)) return nb::cast<Place>(value);
  if (!PyUnicode_Check(value.ptr())) argument.refuse(value, "a place or the name of one");
  const std::string name = from_python<std::string>(value, argument);
  const std::optional<Place> place = parse_place(lower_case(name));
  if (!place) {
    Check{argument.function}.fail(ErrorKind::Value, "'", name, "' is not 'cpu', 'gpu' or 'gpu:N'");
  }
  require_backend(*place);
  return *place;
}

nb::object Convert<Place>::to(Place place) { return nb::cast(place); }

}  // namespace umiak::python
