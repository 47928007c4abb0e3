#pragma once

namespace umiak::operators {

// Each family's file enters its operators in the registry.
void register_activation();
void register_anchors();
void register_arithmetic();
void register_beam_search();
void register_boxes();
void register_creation();
void register_image();
void register_indexing();
void register_lists();
void register_lookups();
void register_losses();
void register_metrics();
void register_normalization();
void register_optimizers();
void register_products();
void register_quantization();
void register_recurrent();
void register_reduction();
void register_regions();
void register_resizing();
void register_rows();
void register_sequence();
void register_shape();
void register_slicing();
void register_suppression();

}  // namespace umiak::operators
