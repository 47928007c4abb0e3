#include "umiak/schema/row.h"

namespace umiak::schema {

Rows quantization_rows() {
  // The form with an underscore writes its scale and not its first operand, and only in training.
  const auto for_inference = [](std::string_view type) {
    return Adapter{.type = type,
                   .renames = {{"out_scale", ""}, {"out_state", ""}, {"out_accum", ""}}};
  };
  constexpr std::string_view kLinear =
      "(Tensor x, Tensor scale, Tensor? zero_point, Tensor? in_accum, Tensor? in_state, int "
      "quant_axis=0, int bit_length=8, int qmin=-128, int qmax=127, int round_type=0, bool "
      "is_test=true, bool only_observer=false) -> y, out_state, out_accum, out_scale";
  return {
      {"quantize_linear quantize_linear_", kLinear, for_inference("quantize_linear")},
      {"dequantize_linear dequantize_linear_", kLinear, for_inference("dequantize_linear")},
      {"fake_quantize_dequantize_moving_average_abs_max "
       "fake_quantize_dequantize_moving_average_abs_max_",
       "(Tensor x, Tensor in_scale, Tensor? in_accum, Tensor? in_state, float moving_rate, int "
       "bit_length, bool is_test, int round_type) -> out, out_scale, out_state, out_accum",
       for_inference("fake_quantize_dequantize_moving_average_abs_max")},
      {"moving_average_abs_max_scale moving_average_abs_max_scale_",
       "(Tensor x, Tensor? in_accum, Tensor? in_state, float moving_rate, bool is_test) -> out, "
       "out_scale, out_state, out_accum",
       for_inference("moving_average_abs_max_scale")},
      {"fake_quantize_dequantize_abs_max",
       "(Tensor x, int bit_length, int round_type) -> out, out_scale"},
      {"fake_channel_wise_quantize_dequantize_abs_max",
       "(Tensor x, int bit_length, int round_type, int quant_axis) -> out, out_scale"},
  };
}

}  // namespace umiak::schema
