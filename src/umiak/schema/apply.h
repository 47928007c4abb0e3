#pragma once

#include "umiak/schema/schema.h"

namespace umiak::schema {

/// Runs the op as Paddle 3.3 does, or appends it to the program that its inputs or the thread have.
/// Returns the tensors of each result, and none for one that is not computed.
std::vector<Tensors> apply(const Schema& schema, Arguments arguments);

}  // namespace umiak::schema
