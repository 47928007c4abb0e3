#pragma once

#include "umiak/kernels/sparse.h"

namespace umiak::cpu {

/// Enters SpMM and SDDMM in the table.
void install_products(SparseKernels& table);

/// Adds SpMM to `out` term by term, which gives the bits of `send`. Null values are ones.
void add_product_in_order(const CsrPattern& pattern, const Array* values, const Array& dense,
                          const Array& out);

}  // namespace umiak::cpu
