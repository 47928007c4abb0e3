#pragma once

#include "umiak/kernels/tables.h"

namespace umiak::cuda {

std::unique_ptr<Roster> make_roster(const RosterSettings& settings, const Array& records);

}  // namespace umiak::cuda
