#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

namespace tables {
class ServedTable;
}

/// Each id's row in an exported table, or zeros, on a new last axis. It has no gradient. The table
/// is read on the host, wherever the ids and the result lie.
Tensor served_lookup(std::shared_ptr<const tables::ServedTable> table, const Tensor& ids);

}  // namespace umiak
