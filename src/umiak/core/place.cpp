#include "umiak/core/place.h"

#include <atomic>
#include <ostream>

#include "umiak/core/error.h"

namespace umiak {
namespace {

std::atomic<Place> current_place;

}  // namespace

std::ostream& operator<<(std::ostream& stream, Place place) {
  if (place.is_cpu()) return stream << "cpu";
  return stream << (place.device == Device::Gpu ? "gpu:" : "xpu:") << place.index;
}

void require_backend(Place place) {
  Check{"device"}.value(place.is_cpu(), "no backend for ", place, " is installed");
}

Place default_place() { return current_place.load(std::memory_order_relaxed); }

void set_default_place(Place place) {
  require_backend(place);
  current_place = place;
}

}  // namespace umiak
