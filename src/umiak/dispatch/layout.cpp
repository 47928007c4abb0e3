#include "umiak/dispatch/layout.h"

#include "umiak/kernels/backend.h"

namespace umiak {

Array hidden_channels_last(const Spec& spec, Place place) {
  Array out = channels_last_array(spec, place);
  if (!out.is_contiguous()) out.storage()->hide_layout();
  return out;
}

Array laid_out_like(const Spec& spec, Place place, std::span<const Tensor* const> inputs) {
  for (const Tensor* input : inputs) {
    if (input->has_hidden_layout() && input->shape() == spec.shape) {
      return hidden_channels_last(spec, place);
    }
  }
  return {spec, place};
}

void Tensor::make_row_major() const { state_->array = backend_for(place()).copy_of(state_->array); }

}  // namespace umiak
