#pragma once

#include <string_view>

namespace umiak::cpu {

/// The name of the vector instructions that the kernels use on this processor.
std::string_view instruction_set();

/// Whether the processor multiplies bfloat16 itself, by AVX-512's instructions for that or by AMX.
bool has_bfloat16();

}  // namespace umiak::cpu
