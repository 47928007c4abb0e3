#pragma once

#include "umiak/kernels/tables.h"

namespace umiak::cpu {

std::unique_ptr<Roster> make_roster(const RosterSettings& settings, const Array& records);
void install(TableKernels& table);
void install_bags(TableKernels& table);

}  // namespace umiak::cpu
