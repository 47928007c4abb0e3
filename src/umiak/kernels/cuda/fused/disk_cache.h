#pragma once

#include <string>

#include "umiak/core/function_ref.h"

namespace umiak::cuda::fused {

/// What `make` gave for this key, in this process or another of the user's. It is called if there
/// is no sound entry, and its result is kept unless that is empty or the folder cannot be written.
std::string cached_on_disk(const std::string& key, FunctionRef<std::string()> make);

}  // namespace umiak::cuda::fused
