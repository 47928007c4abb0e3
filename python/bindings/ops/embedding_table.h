#pragma once

#include <nanobind/nanobind.h>

#include "umiak/tables/embedding_table.h"

namespace umiak::python {

/// What Python knows as a TableMark.
struct MarkHandle {
  std::shared_ptr<TableMark> mark;
};

/// Null for None.
std::shared_ptr<EmbeddingTable> shared_table(nanobind::handle table);

}  // namespace umiak::python
