#pragma once

// Paddle's tools for quantising store parameters otherwise than their programs declare or use them:
// weights as integers where floats are needed, and scales with axes of size 1 added or dropped.

#include <set>

#include "umiak/formats/description.h"

namespace umiak {

class QuantizedParameters {
 public:
  /// Finds them, and declares as float32 the integers that a product of floats reads.
  explicit QuantizedParameters(ProgramDescription& description);

  /// A stored parameter as it is declared, if it is one of them.
  Tensor restored(const Check& check, const std::string& name, const Spec& declared,
                  const Tensor& stored) const;

 private:
  /// What one level is worth, in the whole of a weight or in each of its output channels.
  std::map<std::string, std::vector<Scalar>> steps_;
  std::set<std::string> scales_;
};

}  // namespace umiak
