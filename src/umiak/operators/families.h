#pragma once

namespace umiak::operators {

// Each family's file enters its operators in the registry.
void register_arithmetic();
void register_beam_search();
void register_creation();
void register_lookups();
void register_optimizers();
void register_rows();

}  // namespace umiak::operators
