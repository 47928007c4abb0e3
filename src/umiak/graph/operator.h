#pragma once

// Paddle's operators: calls by type name, with named slots of variables and named attributes.

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "umiak/dispatch/recorder.h"
#include "umiak/graph/scope.h"

namespace umiak {

struct BoundVariable {
  std::string name;
  /// Null for an input that does not exist.
  std::shared_ptr<Cell> cell;
};

template <class Variable>
using Slots = std::map<std::string, std::vector<Variable>, std::less<>>;
using NamedAttributes = std::map<std::string, Attribute, std::less<>>;

class OperatorContext;

/// A list of names, given as one literal with spaces between them.
class Names {
 public:
  Names(const char* literal);

  bool contains(std::string_view name) const { return std::ranges::count(names_, name) > 0; }
  const std::vector<std::string_view>& list() const { return names_; }

  /// With commas between them, for a message.
  std::string text() const;

 private:
  std::vector<std::string_view> names_;
};

/// What an operator does. A function's results go to its output slots in order, or all to its one
/// slot. A procedure sets its outputs itself, and may update variables in place.
struct OperatorBody {
  using Procedure = void (*)(OperatorContext&);
  using Function = Tensor (*)(const OperatorContext&);
  using Functions = Tensors (*)(const OperatorContext&);

  template <class Callable>
  OperatorBody(Callable callable) : pointer(+callable) {}

  std::variant<Procedure, Function, Functions> pointer;
};

/// The LoD of a function's results.
enum class LodRule : uint8_t {
  /// That of the first input, if they have as many rows.
  Inherit,
  None,
  /// The one that the function gave them.
  Own,
};

struct OperatorDefinition {
  std::string_view type;
  // Every name that it takes. Any other is refused.
  Names inputs;
  Names outputs;
  Names attributes;
  OperatorBody body;
  LodRule lod = LodRule::Inherit;

  bool is_function() const {
    return !std::holds_alternative<OperatorBody::Procedure>(body.pointer);
  }

  /// Every operator also takes the hints by which Paddle chooses among its kernels.
  bool takes_attribute(std::string_view name) const;
};

void register_operator(OperatorDefinition definition);

bool has_operator(std::string_view type);

/// Throws a ValueError if there is none of that type.
const OperatorDefinition& find_operator(std::string_view type);

/// Throws a ValueError that lists what the operator takes in place of `name`.
[[noreturn]] void refuse_name(const OperatorDefinition& definition, std::string_view name);

/// Throws unless the operator takes every one of these slots and attributes.
template <class Variable>
void check_names(const OperatorDefinition& definition, const Slots<Variable>& inputs,
                 const Slots<Variable>& outputs, const NamedAttributes& attributes) {
  for (const auto& [name, bound] : inputs) {
    if (!definition.inputs.contains(name)) refuse_name(definition, name);
  }
  for (const auto& [name, bound] : outputs) {
    if (!definition.outputs.contains(name)) refuse_name(definition, name);
  }
  for (const auto& [name, value] : attributes) {
    if (!definition.takes_attribute(name)) refuse_name(definition, name);
  }
}

/// Runs the operator, or throws and leaves every cell as it was. Its results have a history if its
/// inputs do and gradients are enabled. It is never recorded in a program.
void run_operator(const OperatorDefinition& definition, const Slots<BoundVariable>& inputs,
                  const Slots<BoundVariable>& outputs, const NamedAttributes& attributes,
                  Place place);

/// Runs the operator on symbols, which the thread's recorder takes down, to learn their specs.
void rehearse_operator(const OperatorDefinition& definition, const Slots<BoundVariable>& inputs,
                       const Slots<BoundVariable>& outputs, const NamedAttributes& attributes);

/// `run_operator` on a scope's variables, without gradients. Outputs that the scope lacks are
/// created.
void run_operator(const OperatorDefinition& definition, const Slots<std::string>& inputs,
                  const Slots<std::string>& outputs, const NamedAttributes& attributes,
                  Scope& scope, Place place);

}  // namespace umiak
