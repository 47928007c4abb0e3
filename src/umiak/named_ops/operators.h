#pragma once

// Paddle's operators, as adapters from its slots and attributes to `ops/`.

namespace umiak {

/// Enters them all in the registry. Calls after the first do nothing.
void register_builtin_operators();

}  // namespace umiak
