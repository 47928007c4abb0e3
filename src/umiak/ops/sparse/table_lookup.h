#pragma once

// Lookups in an EmbeddingTable, eagerly and in programs.

#include "umiak/dispatch/tensor.h"
#include "umiak/tables/embedding_table.h"

namespace umiak {

struct TableLookupOptions {
  /// Counts the ids' sightings, and gives rows to those that are due. A clone for testing does not.
  bool grows = false;
  /// If defined, it gets the gradient of the rows, as SelectedRows, and the table moves to its
  /// place. Its values are not read.
  Tensor weight;
  /// If defined, how many sightings each id stands for. A program cannot have it.
  Tensor counts;
};

/// The row of each id, or zeros, in the shape of `ids` plus the table's width.
Tensor table_lookup(const std::shared_ptr<EmbeddingTable>& table, const Tensor& ids,
                    const TableLookupOptions& options = {});

/// [bags, width]: for each of the `lengths` in turn, the sum of the rows of so many `ids`, each
/// times its weight if `weights` is defined. The three are vectors. No id's row is written out.
Tensor table_bags(const std::shared_ptr<EmbeddingTable>& table, const Tensor& ids,
                  const Tensor& lengths, const Tensor& weights,
                  const TableLookupOptions& options = {});

}  // namespace umiak
