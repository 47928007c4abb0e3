#pragma once

#include <string>

namespace umiak::cuda::fused {

/// Loads NVRTC if need be: the file that UMIAK_NVRTC names, that of NVIDIA's wheel beside umiak, or
/// the system's.
bool has_nvrtc();

/// Machine code for an architecture such as 90, from the disk's cache if it is there. Empty if
/// NVRTC refuses the source.
std::string cubin_of(const std::string& source, int architecture);

/// Tells the user that some ops will run unfused, and why. Only the first call does.
void report_refusal(const std::string& reason);

}  // namespace umiak::cuda::fused
