// The functions of matrices for which Paddle has no op.

#include "umiak/formats/pir_writer/rules.h"
#include "umiak/ops/linalg/matrix_functions.h"

namespace umiak::pir_writer {

Rules linalg_rules() {
  return {
      {"matrix_exp", +[](const Call& call) { return expanded_matrix_exp(call.x()); }},
      // It only gives its second operand a gradient.
      {"pinv", +[](const Call& call) { return call.inputs[1]; }},
  };
}

}  // namespace umiak::pir_writer
