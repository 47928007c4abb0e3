#pragma once

// Paddle's operators: calls by type name, with named slots of variables and named attributes.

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

struct OperatorDefinition {
  std::string_view type;
  // Every name that it takes. Any other is refused.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<std::string_view> attributes;
  void (*run)(OperatorContext& context);
};

void register_operator(OperatorDefinition definition);

/// Throws a ValueError if there is none of that type.
const OperatorDefinition& find_operator(std::string_view type);

/// Throws a ValueError that lists what the operator takes in place of `name`.
[[noreturn]] void refuse_name(const OperatorDefinition& definition, std::string_view name);

/// Runs the operator, or throws and leaves every cell as it was. Its results have a history if its
/// inputs do and gradients are enabled. It is never recorded in a program.
void run_operator(const OperatorDefinition& definition, const Slots<BoundVariable>& inputs,
                  const Slots<BoundVariable>& outputs, const NamedAttributes& attributes,
                  Place place);

/// The same on a scope's variables, without gradients. Outputs that the scope lacks are created.
void run_operator(const OperatorDefinition& definition, const Slots<std::string>& inputs,
                  const Slots<std::string>& outputs, const NamedAttributes& attributes,
                  Scope& scope, Place place);

}  // namespace umiak
