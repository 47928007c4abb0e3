#include "umiak/kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/instruction_set.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace umiak::cpu::HWY_NAMESPACE {

const char* target_name() {
  return HWY_TARGET <= HWY_AVX3 ? "AVX-512" : HWY_TARGET == HWY_AVX2 ? "AVX2" : "baseline";
}

}  // namespace umiak::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(target_name);

std::string_view instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace umiak::cpu
#endif
