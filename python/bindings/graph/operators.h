#pragma once

#include "umiak/graph/operator.h"
#include "umiak/schema/schema.h"

namespace umiak::python {

/// Registers the operators on first use, which would otherwise be a tenth of the import.
inline const OperatorDefinition& operator_named(std::string_view type) {
  schema::register_operators();
  return find_operator(type);
}

}  // namespace umiak::python
