#include "umiak/core/place.h"

#include <atomic>
#include <ostream>

#include "umiak/core/error.h"
#include "umiak/core/gpu.h"

namespace umiak {
namespace {

std::atomic<Place> current_place;

}  // namespace

std::ostream& operator<<(std::ostream& stream, Place place) {
  if (place.is_cpu()) return stream << "cpu";
  if (place.device == Device::Pinned) return stream << "gpu_pinned";
  return stream << (place.is_gpu() ? "gpu:" : "xpu:") << place.index;
}

void require_backend(Place place) {
  if (place.is_cpu()) return;
  const Check check{"device"};
  check.value(place.device != Device::Xpu, "no backend for ", place, " is installed");
  const int count = gpu().device_count();
  check.value(place.index >= 0 && place.index < count, "there is no ", place, " among ", count,
              count == 1 ? " GPU" : " GPUs");
}

Place process_place() { return current_place.load(std::memory_order_relaxed); }

Place default_place() { return PlaceGuard::current().value_or(process_place()); }

void set_process_place(Place place) {
  Check{"set_device"}.value(place.device != Device::Pinned, "nothing computes on ", place);
  require_backend(place);
  current_place = place;
}

}  // namespace umiak
