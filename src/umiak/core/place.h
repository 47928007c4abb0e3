#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <utility>

namespace umiak {

/// Pinned memory is the host's, but locked in place so that a GPU can copy it directly.
enum class Device : uint8_t { Cpu, Gpu, Xpu, Pinned };

/// Where a tensor's memory lies.
struct Place {
  Device device = Device::Cpu;
  int16_t index = 0;

  bool is_cpu() const { return device == Device::Cpu; }
  bool is_gpu() const { return device == Device::Gpu; }
  friend bool operator==(Place, Place) = default;
};

/// Prints "cpu", "gpu:0" or "gpu_pinned".
std::ostream& operator<<(std::ostream& stream, Place place);

/// Throws unless tensors can be made on `place`.
void require_backend(Place place);

/// The place that the user chose for new tensors.
Place process_place();
void set_process_place(Place place);

/// The place of tensors made without one: that of this thread's guard, or else the process's.
Place default_place();

/// Sets this thread's default place until the end of the scope. Ops use it so that the constants
/// they make lie beside their inputs.
class PlaceGuard {
 public:
  explicit PlaceGuard(std::optional<Place> place) : before_(std::exchange(current(), place)) {}
  PlaceGuard(const PlaceGuard&) = delete;
  PlaceGuard& operator=(const PlaceGuard&) = delete;
  ~PlaceGuard() { current() = before_; }

  static std::optional<Place>& current() {
    constinit thread_local std::optional<Place> place;
    return place;
  }

 private:
  std::optional<Place> before_;
};

}  // namespace umiak
