#pragma once

// While a Builder is the thread's recorder, each op that the thread calls becomes PIR ops, by its
// rule. A rule may call other ops, and so has their shape rules for the values in between.

#include <map>

#include "umiak/dispatch/call.h"
#include "umiak/formats/pir_writer/document.h"

namespace umiak::pir_writer {

/// A tensor, which is undefined if the operand is absent, or a list of them.
using Input = std::variant<Tensor, Tensors>;
using Inputs = std::vector<Input>;

class Builder final : public Recorder {
 public:
  static Builder& current() { return dynamic_cast<Builder&>(*mode().recorder); }

  Tensors record(DeferredCall call, TensorList inputs, std::span<const Spec> outputs) override;

  /// Appends an op to the open region, and returns a symbol for each result, list or not.
  Tensors append(std::string_view name, const Inputs& inputs, Settings settings,
                 const std::vector<Type>& results, std::vector<Region> regions = {});

  /// An input of the program.
  Tensor feed(const std::string& name, const Spec& spec, bool stop_gradient);

  /// A value that goes in the file of parameters. Its name gets a number if it is taken.
  Tensor store(std::string name, const Tensor& value, bool stop_gradient);

  /// `x` itself if it is a symbol, and otherwise a stored constant.
  Tensor symbol_for(const Tensor& x);

  /// Records what `build` calls, given arguments of these specs, in a region that yields its
  /// results.
  Region region(const Specs& arguments, const std::function<Tensors(const Tensors&)>& build);

  /// Appends an `if` or a `while`, and returns its results.
  Tensors append_control_flow(std::string_view name, Inputs inputs, std::vector<Type> results,
                              std::vector<Region> regions);

  /// Says what is being written, for refusals.
  void set_subject(std::string subject) { subject_ = std::move(subject); }

  /// Stands for results that cannot be written. That is an error only if a fetch needs one.
  Tensors refuse(std::string_view reason, TensorList inputs, std::span<const Spec> outputs);

  /// Returns the JSON, and the values and the tables that it needs, as PirFiles has them. Throws,
  /// listing the refusals that fetches need, if there are any.
  std::string finish(const Check& check, std::map<std::string, Tensor>& parameters,
                     std::vector<int64_t>& tables);

 private:
  Tensor symbol(const Value& value);
  ValueId id_of(const Input& input);

  Region main_;
  Region* open_ = &main_;
  std::vector<Op> parameters_;
  std::map<std::string, Tensor> stored_;
  std::vector<std::string> feeds_;
  std::string subject_;
  ValueId results_ = 0;
  ValueId arguments_ = 0;
};

/// Appends an op of one result.
inline Tensor emit(std::string_view name, const Inputs& inputs, Settings settings,
                   const Spec& spec) {
  return Builder::current().append(name, inputs, std::move(settings), {spec})[0];
}

inline Tensors emit_several(std::string_view name, const Inputs& inputs, Settings settings,
                            const std::vector<Type>& results) {
  return Builder::current().append(name, inputs, std::move(settings), results);
}

/// Has a run fail unless the one bool in `condition` holds. Paddle passes over the message.
inline void emit_assert(const Tensor& condition, const std::string& message) {
  emit_several("assert", {condition, Tensors{}}, {{"summarize", int64_t{0}}, {"message", message}},
               {});
}

/// The tensors of a result that is a list.
inline Tensors unpack(const Tensor& list, std::span<const Spec> specs) {
  return emit_several("unpack", {list}, {}, {specs.begin(), specs.end()});
}

/// The place of an op that makes a tensor wherever the program runs.
inline constexpr Place kAnywhere{Device::Gpu};

}  // namespace umiak::pir_writer
