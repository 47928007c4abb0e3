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

/// Runs the operator, or throws and leaves every cell as it was.
void run_operator(const OperatorDefinition& definition, const Slots<BoundVariable>& inputs,
                  const Slots<BoundVariable>& outputs, const NamedAttributes& attributes,
                  Place place);

}  // namespace umiak
