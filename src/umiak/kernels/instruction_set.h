#pragma once

#include <string_view>

namespace umiak::cpu {

/// The name of the vector instructions that the kernels use on this processor.
std::string_view instruction_set();

}  // namespace umiak::cpu
