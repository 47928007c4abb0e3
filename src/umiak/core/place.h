#pragma once

#include <cstdint>
#include <iosfwd>

namespace umiak {

enum class Device : uint8_t { Cpu, Gpu, Xpu };

/// Where a tensor's memory lies.
struct Place {
  Device device = Device::Cpu;
  int16_t index = 0;

  bool is_cpu() const { return device == Device::Cpu; }
  friend bool operator==(Place, Place) = default;
};

/// Prints "cpu" or "gpu:0".
std::ostream& operator<<(std::ostream& stream, Place place);

/// Throws unless a backend for `place` is installed.
void require_backend(Place place);

/// The place of tensors made without one.
Place default_place();
void set_default_place(Place place);

}  // namespace umiak
