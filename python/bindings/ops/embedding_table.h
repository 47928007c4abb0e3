#pragma once

#include "umiak/tables/embedding_table.h"

namespace umiak::python {

/// What Python knows as a TableMark.
struct MarkHandle {
  std::shared_ptr<TableMark> mark;
};

}  // namespace umiak::python
