#pragma once

// PIR has no LoD, so a named operator that reads or makes one is written as it is, inside an op of
// umiak's own. The LoD then comes with the feeds, as it does in a program.

#include "umiak/formats/pir_writer/builder.h"
#include "umiak/graph/program.h"

namespace umiak::pir_writer {

class RaggedWriter {
 public:
  /// Notes a value that may bring a LoD of its own.
  void add_source(const Tensor& x) { sources_[x.symbol()] = {x}; }

  /// Notes that a run may pass the LoD of the inputs on to the results.
  void pass(TensorList inputs, TensorList results);

  bool may_be_ragged(const Tensor& x) const { return sources_.contains(x.symbol()); }

  /// Returns the operator's outputs in the order of their slots.
  Tensors write(const Operation& operation, Slots<Tensor> inputs, const Slots<Spec>& outputs);

 private:
  std::map<std::shared_ptr<Symbol>, Tensors> sources_;
};

}  // namespace umiak::pir_writer
