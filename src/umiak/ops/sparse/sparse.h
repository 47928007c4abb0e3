#pragma once

// SelectedRows: the gradients of sparse embeddings, and what is done with them.

#include "umiak/dispatch/fields.h"
#include "umiak/dispatch/tensor.h"

namespace umiak {

struct EmbeddingOptions {
  /// The id whose row reads as zeros and gets no gradient. A negative one counts from the end.
  std::optional<int64_t> padding_index;
  /// Gives the table its gradient as SelectedRows.
  bool sparse = false;
  /// Divides each row's gradient by the number of times that its id occurs.
  bool scale_grad_by_freq = false;
  UMIAK_FIELDS(padding_index, sparse, scale_grad_by_freq)
};

/// The rows of `table` that `ids` name, in the shape of `ids` plus the rows' width.
Tensor embedding(const Tensor& ids, const Tensor& table, const EmbeddingOptions& options = {});

/// The gradient of a table of that shape, given that of its lookup. The padding is not negative.
Tensor embedding_grad(const Tensor& ids, const Tensor& grad, const Shape& table,
                      const EmbeddingOptions& options);

/// Scales down, in place, those rows of `table` that `ids` name and whose p-norm is over
/// `max_norm`.
void renorm_rows(const Tensor& table, const Tensor& ids, double max_norm, double p);

/// With distinct rows in rising order. A dense tensor is returned as it is.
Tensor merge_rows(const Tensor& x);

/// The same, except that on a GPU a row's other slots stay, as zeros, which spares a wait.
Tensor pool_rows(const Tensor& x);

/// The whole table. A dense tensor is returned as it is.
Tensor to_dense(const Tensor& x);

/// The sum of SelectedRows of one shape, as all their slots in order.
Tensor concat_rows(TensorList parts);

/// `dense += sparse`, in place and outside any history.
void add_rows(const Tensor& dense, const Tensor& sparse);

/// The stored elements, as a dense tensor on the same memory.
Tensor values_of(const Tensor& x);

/// `values` with the rows and height of `like` if that is sparse, and otherwise as they are.
Tensor with_rows_of(const Tensor& like, const Tensor& values);

}  // namespace umiak
