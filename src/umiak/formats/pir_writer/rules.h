#pragma once

// The rules for recorded ops that do not map one to one to an op of the schema.

#include "umiak/formats/pir_writer/builder.h"
#include "umiak/graph/operator.h"
#include "umiak/ops/operand.h"

namespace umiak::pir_writer {

/// Numbers of which any may be a tensor of rank 0, whose value only a run will tell.
using Numbers = std::vector<Operand>;

/// A number of an attribute that a variable gives.
struct ComputedNumber {
  std::string_view attribute;
  size_t position;
  Tensor variable;
  /// A rule that never asks for it would write its stand-in.
  mutable bool is_read = false;
};

/// One recorded op. The methods that return constants throw if a variable gave the attribute.
struct Call {
  std::string_view type;
  const NamedAttributes& attributes;
  TensorList inputs;
  std::span<const Spec> outputs;
  std::vector<ComputedNumber> computed;

  const Tensor& x() const { return inputs[0]; }
  const Spec& out() const { return outputs[0]; }
  Tensors inputs_from(size_t first) const {
    return {inputs.data() + first, inputs.data() + inputs.size()};
  }

  bool has(std::string_view name) const { return attributes.contains(name); }
  bool flag(std::string_view name) const { return has(name) && integer(name) != 0; }
  int integer(std::string_view name) const;
  double real(std::string_view name) const { return std::get<Scalar>(constant(name)).real(); }
  const Dims& dims(std::string_view name) const { return std::get<Dims>(constant(name)); }
  const std::string& text(std::string_view name) const {
    return std::get<std::string>(constant(name));
  }
  const Attribute& constant(std::string_view name) const;
  template <class Enum>
  Enum choice(std::string_view name) const {
    return static_cast<Enum>(integer(name));
  }

  Numbers numbers(std::string_view name) const;
  Operand number(std::string_view name) const { return numbers(name)[0]; }
};

/// Those of a number, or of a list of them.
std::vector<Scalar> scalars_in(const Attribute& attribute);

/// Gives up on the op that is being written, unless `holds`.
void require(bool holds, std::string_view reason);

struct Rule {
  Rule(Names names, Tensor (*write)(const Call&)) : types(std::move(names)), one(write) {}
  Rule(Names names, Tensors (*write)(const Call&)) : types(std::move(names)), several(write) {}

  Names types;
  Tensor (*one)(const Call&) = nullptr;
  Tensors (*several)(const Call&) = nullptr;
};

using Rules = std::vector<Rule>;

Rules arithmetic_rules();
Rules creation_rules();
Rules geometric_rules();
Rules image_rules();
Rules indexing_rules();
Rules linalg_rules();
Rules loss_rules();
Rules network_rules();
Rules reduction_rules();
Rules shape_rules();
Rules special_rules();
Rules spectral_rules();

/// Appends the PIR ops for a call, and returns its results. Throws the reason if it cannot.
Tensors lower(const Call& call);

inline std::vector<int32_t> int32s(const Dims& dims) { return {dims.begin(), dims.end()}; }
inline std::vector<int64_t> int64s(const Dims& dims) { return {dims.begin(), dims.end()}; }

}  // namespace umiak::pir_writer
