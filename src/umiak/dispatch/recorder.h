#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "umiak/dispatch/fields.h"
#include "umiak/dispatch/tensor.h"

namespace umiak {

/// An op with its attributes, to be run later on the values of its inputs.
struct DeferredCall {
  std::string_view type;
  Attributes attributes;
  std::function<Tensors(TensorList)> run;
  bool differentiable = false;
  /// Whether its result is the new value of its first input's variable.
  bool rebinds_input = false;
  /// What a program cloned for testing runs instead, if that differs.
  std::function<Tensors(TensorList)> run_for_test;
  /// For each of the last inputs, which are single numbers, the attribute that it is a part of and
  /// its position there.
  std::vector<std::pair<std::string_view, size_t>> computed;
};

/// Takes down calls in place of running them.
class Recorder {
 public:
  virtual ~Recorder() = default;

  /// Returns a symbol for each output. An input that has a value is a constant of the program.
  virtual Tensors record(DeferredCall call, TensorList inputs, std::span<const Spec> outputs) = 0;
};

/// A variable of a program.
class Symbol {
 public:
  virtual ~Symbol() = default;
  virtual const std::string& name() const = 0;
  virtual bool is_leaf() const = 0;
  virtual void set_stop_gradient(bool stop) = 0;

  /// Where an op on it goes if the calling thread has no recorder.
  virtual Recorder& recorder() const = 0;
};

}  // namespace umiak
